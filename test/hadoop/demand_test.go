//go:build hadoop

package hadoop

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const plenty = 200

func wants(user, queue string, count int) app {
	return app{User: user, Queue: queue, Count: count, size: size{Memory: 1024, Vcores: 1}}
}

func sized(a app, memory, vcores int64) app {
	a.Memory, a.Vcores = memory, vcores
	return a
}

func labelled(a app, label string) app {
	a.Label = label
	return a
}

// underCapacity reads lines of KEY=VALUE. The user limit is off unless a line sets it.
func underCapacity(lines string, apps ...app) trial {
	values := map[string]string{"user-limit-factor": "-1"}
	for line := range strings.SplitSeq(lines, ";") {
		key, value, _ := strings.Cut(strings.TrimLeft(line, " \t\n"), "=")
		values[key] = value
	}
	return trial{site: capacitySite, capacity: properties(capacityPrefix, values), apps: apps}
}

func withSite(tr trial, key, value string) trial {
	tr.site = properties("", map[string]string{key: value})
	return tr
}

func underFair(elements string, apps ...app) trial {
	return trial{site: fairSite, fair: "<allocations>" + elements + "</allocations>", apps: apps}
}

// TestDemand runs each scenario on 4 nodes of 16 GiB and 16 cores. Every application must land
// in the same queue, or be refused by both, and every queue must get the same, give or take a container.
func TestDemand(t *testing.T) {
	const (
		flat   = "root.queues=a,b,c; root.a.capacity=50; root.b.capacity=37.5; root.c.capacity=12.5"
		nested = flat + "; root.a.queues=x,y; root.a.x.capacity=75; root.a.y.capacity=25"
		closed = flat + "; root.acl_submit_applications= ; root.a.acl_submit_applications=ci"
		three  = `<queue name="a"><weight>4</weight></queue><queue name="b"><weight>3</weight></queue><queue name="c"/>`
	)
	a, b, c := wants("ci", "a", plenty), wants("web", "b", plenty), wants("analyst", "c", plenty)
	x, y := wants("ci", "root.a.x", plenty), wants("etl", "root.a.y", plenty)
	for name, tr := range map[string]trial{
		"fifo/first takes all":  {site: fifoSite, apps: []app{wants("ci", "", plenty), wants("web", "", plenty)}},
		"fifo/later get spare":  {site: fifoSite, apps: []app{wants("ci", "", 10), wants("web", "", 20), wants("etl", "", plenty)}},
		"fifo/sizes round up":   {site: fifoSite, apps: []app{sized(wants("ci", "", plenty), 1100, 1)}},
		"capacity/all busy":     underCapacity(flat, a, b, c),
		"capacity/one idle":     underCapacity(flat, b, c),
		"capacity/one modest":   underCapacity(flat, wants("ci", "a", 8), b, c),
		"capacity/maximum":      underCapacity(flat+"; root.c.maximum-capacity=25", c),
		"capacity/nested":       underCapacity(nested, x, y, c),
		"capacity/nested max":   underCapacity(nested+"; root.a.maximum-capacity=75; root.a.y.maximum-capacity=50", y),
		"capacity/user limit":   underCapacity(flat+"; user-limit-factor=1", b, c),
		"capacity/user factor":  underCapacity(flat+"; root.c.user-limit-factor=2.5; root.c.maximum-capacity=50", c),
		"capacity/user minimum": underCapacity(flat+"; minimum-user-limit-percent=25", a, wants("etl", "a", plenty), b, c),
		"capacity/fair leaf":    underCapacity(flat+"; root.a.ordering-policy=fair", a, wants("ci", "a", plenty), b),
		"capacity/weights":      underCapacity("root.queues=a,b,c; root.a.capacity=1w; root.b.capacity=2w; root.c.capacity=5w", a, b, c),
		"capacity/absolute": underCapacity(`root.queues=a,b; root.a.capacity=[memory=8192,vcores=8]; root.b.capacity=[memory=24576,vcores=24];
			root.b.maximum-capacity=[memory=32768,vcores=32]`, a, b),
		"capacity/mixed": underCapacity(`legacy-queue-mode.enabled=false; root.queues=a,b,c;
			root.a.capacity=[memory=16384,vcores=16]; root.b.capacity=25; root.c.capacity=1w`, a, b, c),
		"capacity/dominant": underCapacity(flat+"; resource-calculator="+dominant, sized(a, 1024, 2), sized(b, 1024, 2)),
		"capacity/priority": underCapacity(flat+"; root.ordering-policy=priority-utilization; root.c.priority=1", b, c),
		"capacity/labels": underCapacity(flat+`; root.accessible-node-labels.gpu.capacity=100;
			root.a.accessible-node-labels.gpu.capacity=25; root.b.accessible-node-labels.gpu.capacity=75`, labelled(a, "gpu"), labelled(b, "gpu"), c),
		"capacity/stopped":            underCapacity(flat+"; root.b.state=STOPPED", a, b),
		"capacity/parallel":           underCapacity(flat+"; root.a.max-parallel-apps=1", wants("ci", "a", 5), wants("ci", "a", 5)),
		"capacity/most apps":          underCapacity(flat+"; maximum-applications=10", wants("ci", "c", 5), wants("web", "c", 5)),
		"capacity/access":             underCapacity(closed+"; root.acl_administer_queue=analyst", a, b, c, wants("web", "a", 1)),
		"capacity/lists off":          withSite(underCapacity(closed+"; root.acl_administer_queue=analyst", a, b), "yarn.resourcemanager.am.max-attempts", "2"),
		"capacity/inherited priority": underCapacity(nested+"; root.ordering-policy=priority-utilization; root.a.y.priority=1", x, y),
		"capacity/static and made": underCapacity(nested+"; root.a.auto-create-child-queue.enabled=true; root.a.leaf-queue-template.capacity=0",
			x, wants("etl", "root.a.new", 5)),
		"fifo/any queue name":   {site: fifoSite, apps: []app{wants("ci", "default", 40), wants("web", "other", plenty)}},
		"capacity/open by root": underCapacity(closed, a, b, c),
		"capacity/mappings": underCapacity(flat+"; queue-mappings=u:ci:a,u:%user:%user",
			wants("ci", "", 5), wants("ci", "b", 5), wants("c", "", 5), wants("web", "", 5)),
		"capacity/overrides": underCapacity(flat+"; queue-mappings=u:ci:a; queue-mappings-override.enable=true", wants("ci", "b", 5), b),
		"capacity/templates": underCapacity(flat+`; root.a.auto-create-child-queue.enabled=true; root.a.leaf-queue-template.capacity=50;
			root.a.leaf-queue-template.maximum-capacity=50; queue-mappings=u:%user:a.%user`, wants("ci", "", plenty), wants("etl", "", plenty), b, c),
		"capacity/flexible": underCapacity(`root.queues=a; root.a.capacity=2w; root.auto-queue-creation-v2.enabled=true`,
			a, wants("web", "root.new", plenty)),
		"capacity/json rules": underCapacity(flat+`; mapping-rule-format=json; mapping-rule-json={"rules": [
			{"type": "user", "matches": "etl", "policy": "reject"}, {"type": "user", "matches": "*", "policy": "specified"},
			{"type": "user", "matches": "*", "policy": "custom", "customPlacement": "root.c"}]}`,
			wants("etl", "a", 5), wants("etl", "", 5), wants("ci", "b", 5), wants("ci", "", 5)),
		"fair/all busy":   underFair(three, a, b, c),
		"fair/one modest": underFair(three, wants("ci", "a", 8), b, c),
		"fair/minimum":    underFair(`<queue name="a"/><queue name="b"><minResources>49152 mb, 48 vcores</minResources></queue>`, a, b),
		"fair/maximum":    underFair(`<queue name="a"><maxResources>25%</maxResources></queue><queue name="b"/>`, a, b),
		"fair/nested":     underFair(`<queue name="a"><queue name="x"><weight>3</weight></queue><queue name="y"/></queue><queue name="b"/>`, x, y, b),
		"fair/no weight":  underFair(`<queue name="a"><weight>0</weight></queue><queue name="b"/>`, a, wants("web", "b", 50)),
		"fair/fifo leaf":  underFair(`<queue name="a"><schedulingPolicy>fifo</schedulingPolicy></queue>`, a, wants("web", "a", plenty)),
		"fair/by apps":    underFair(three, a, a, a, wants("web", "a", plenty)),
		"fair/drf": underFair(`<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy><queue name="a"/><queue name="b"/>`,
			sized(a, 2048, 1), sized(b, 1024, 1)),
		"fair/user queues":  underFair(three, wants("ci", "", plenty), wants("first.last", "", plenty), wants("web", "new", plenty)),
		"fair/running apps": underFair(`<queueMaxAppsDefault>2</queueMaxAppsDefault>`+three, wants("ci", "a", 5), wants("ci", "b", 5), wants("ci", "c", 5)),
		"fair/user apps": underFair(`<userMaxAppsDefault>1</userMaxAppsDefault><user name="ci"><maxRunningApps>2</maxRunningApps></user>`+three,
			wants("ci", "a", 5), wants("ci", "a", 5), wants("ci", "a", 5), wants("web", "b", 5), wants("web", "b", 5)),
		"fair/usual maximum": underFair(`<queueMaxResourcesDefault>20480 mb, 20 vcores</queueMaxResourcesDefault>`+three, b, c),
		"fair/access": underFair(`<queue name="root"><aclSubmitApps> </aclSubmitApps><aclAdministerApps>analyst</aclAdministerApps>
			<queue name="a"><aclSubmitApps>ci</aclSubmitApps></queue><queue name="b"/><queue name="c"/></queue>`, a, b, c, wants("web", "a", 1)),
		"fair/rules": underFair(three+`<queue name="people" type="parent"><maxChildResources>8192 mb, 8 vcores</maxChildResources></queue>
			<queuePlacementPolicy><rule name="user" create="false"/><rule name="specified" create="false"/>
			<rule name="nestedUserQueue"><rule name="default" queue="people"/></rule></queuePlacementPolicy>`,
			wants("a", "b", 5), wants("ci", "b", 5), wants("ci", "", plenty)),
	} {
		t.Run(name, func(t *testing.T) {
			tr.nodes = slices.Repeat([]size{{Memory: 16 << 10, Vcores: 16}}, 4)
			if label := tr.apps[0].Label; label != "" {
				tr.nodes[0].Label, tr.nodes[1].Label = label, label
			}
			hadoop := tr.onHadoop(t)
			require.Empty(t, hadoop.Refusal)
			_, bobbin := tr.onBobbin(t)
			t.Logf("Hadoop %v, Bobbin %v", hadoop.Apps, bobbin)
			differences, granted := map[string]int{}, 0
			for i, want := range hadoop.Apps {
				if want.Queue != "" && !strings.HasPrefix(want.Queue, "root.") {
					want.Queue = "root." + want.Queue
				}
				assert.Equal(t, want.Queue, bobbin[i].Queue, "the queue of application %d", i)
				assert.InDelta(t, want.Containers, bobbin[i].Containers, 1, "the containers of application %d", i)
				differences[want.Queue] += bobbin[i].Containers - want.Containers
				granted += want.Containers
			}
			assert.Positive(t, granted)
			for queue, difference := range differences {
				assert.InDelta(t, 0, difference, 1, "the containers of %s", queue)
			}
		})
	}
}
