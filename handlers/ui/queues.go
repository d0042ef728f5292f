package ui

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/handlers/wire"
)

const (
	queuesPerPage = 200
	maxUsersShown = 50
)

func (v *visit) queues() (api.QueueList, error) {
	return delivered[api.QueueList](v, func(ctx context.Context) (*http.Response, error) { return v.api.ListQueues(ctx) })
}

func queuesPage(v *visit) (page, error) {
	list, err := v.queues()
	if err != nil {
		return page{}, err
	}
	// The whole cluster's tree holds up the scheduler, so a page that is left open does not ask for it unbidden.
	var activity api.Activity
	if v.text("activity") != nil {
		activity, err = readActivity(v, api.GetActivitiesParams{})
	}
	columns := queueColumns(v.cluster.Capacity)
	if order := orderOf(v, columns); order != nil {
		list.Queues = sortedTree(list.Queues, order)
	}
	queues := table[api.Queue]{headings: headingsOf(v, columns)}
	queues.rows, queues.pager = cutPage(v, list.Queues, queuesPerPage)
	return page{title: "Queues", section: "/ui/queues", body: queuesView(v, queues, recentUses(list.Queues), activity)}, err
}

func queueColumns(capacity api.Total) []column[api.Queue] {
	columns := []column[api.Queue]{{"Queue", "", byText(queueName)}}
	for _, k := range kindsIn(capacity) {
		columns = append(columns, column[api.Queue]{k.label(), "", byAmount(func(q api.Queue) float64 { return k.of(q.Used) })})
	}
	return append(columns,
		column[api.Queue]{"Waiting for", "", byAmount(func(q api.Queue) int64 { return q.Pending.MemoryMiB })},
		column[api.Queue]{"Apps", "number", byAmount(func(q api.Queue) int { return q.Apps })})
}

// sortedTree sorts the children of each queue, and keeps them below it.
func sortedTree(queues []api.Queue, order func(a, b api.Queue) int) (sorted []api.Queue) {
	children := map[string][]api.Queue{}
	for _, q := range queues {
		parent := strings.TrimSuffix(q.Path, queueName(q))
		children[parent] = append(children[parent], q)
	}
	var addBelow func(parent string)
	addBelow = func(parent string) {
		slices.SortStableFunc(children[parent], order)
		for _, q := range children[parent] {
			sorted = append(sorted, q)
			addBelow(q.Path + ".")
		}
	}
	addBelow("")
	return sorted
}

// A recentUse is one user's, in one queue and partition.
type recentUse struct {
	api.QueueUser
	queue, where string
	part         float64 // of the recent use of all there
}

// recentUses lists the heaviest users first.
func recentUses(queues []api.Queue) (uses []recentUse) {
	for _, q := range queues {
		for _, p := range q.Partitions {
			for _, user := range p.Users {
				uses = append(uses, recentUse{user, q.Path, inPartition(q, p), share(user.RecentUseSeconds, p.RecentUseSeconds)})
			}
		}
	}
	slices.SortStableFunc(uses, func(a, b recentUse) int { return cmp.Compare(b.RecentUseSeconds, a.RecentUseSeconds) })
	return uses
}

func queueDepth(q api.Queue) int    { return strings.Count(q.Path, ".") }
func queueName(q api.Queue) string  { return q.Path[strings.LastIndexByte(q.Path, '.')+1:] }
func shortQueue(path string) string { return strings.TrimPrefix(path, "root.") }

// partitionsWith returns the queue's partitions that have some of a resource, or else its first.
func partitionsWith(k kind, q api.Queue) []api.QueuePartition {
	shown := wire.ShownPartitions(q)
	with := slices.DeleteFunc(slices.Clone(shown), func(p api.QueuePartition) bool { return k.of(p.Max)+k.of(p.Used) == 0 })
	if len(with) == 0 {
		return shown[:1]
	}
	return with
}

// inPartition says where a queue's figures hold, unless it has no named partition.
func inPartition(q api.Queue, p api.QueuePartition) string {
	if !wire.HasPartitions(q) {
		return ""
	}
	return "in " + cmp.Or(p.Name, "no partition")
}

// mostUsed is the resource of which the largest share is in use.
func mostUsed(used, capacity api.Total) kind {
	return slices.MaxFunc(kindsIn(used), func(a, b kind) int { return cmp.Compare(a.share(used, capacity), b.share(used, capacity)) })
}

// fullest is the share of that resource that is in use.
func fullest(used, capacity api.Total) float64 {
	most := max(memoryKind.share(used, capacity), vcoresKind.share(used, capacity))
	for name := range used.Custom {
		most = max(most, kind(name).share(used, capacity))
	}
	return most
}

// busiestLeaves picks the queues for the overview, and keeps their order so that rows do not jump.
func busiestLeaves(queues []api.Queue, capacity api.Total) []api.Queue {
	var leaves []api.Queue
	load := func(q api.Queue) float64 { return fullest(q.Used, capacity) }
	for _, q := range queues {
		if q.Leaf && (len(leaves) < overviewRows || load(q) > load(leaves[overviewRows-1])) {
			leaves = append(leaves[:min(len(leaves), overviewRows-1)], q)
			slices.SortStableFunc(leaves, func(a, b api.Queue) int { return cmp.Compare(load(b), load(a)) })
		}
	}
	slices.SortFunc(leaves, func(a, b api.Queue) int { return compareText(a.Path, b.Path) })
	return leaves
}
