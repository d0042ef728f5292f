package ui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

const maxHolders = 5

// holders are the applications that have the room which another waits for, largest first.
type holders struct {
	where string
	list  []holder
	more  int
}

type holder struct {
	api.App
	holds      api.Total
	containers int
	freesAt    time.Time // when the first time limit runs out, if there is any
}

func (h *holder) add(c api.Container) {
	h.holds.MemoryMiB += c.Resources.MemoryMiB
	h.holds.Vcores += c.Resources.Vcores
	for name, amount := range c.Resources.Custom {
		h.holds.Custom[name] += amount
	}
	h.containers++
	h.noteLimit(c)
}

func (h *holder) noteLimit(c api.Container) {
	end := cmp.Or(c.StartedAt, c.GrantedAt).Add(time.Duration(c.TimeLimitMs) * time.Millisecond)
	if c.TimeLimitMs > 0 && (h.freesAt.IsZero() || end.Before(h.freesAt)) {
		h.freesAt = end
	}
}

// readHolders finds nobody for a wait that no other application is the cause of.
func (d *appDetail) readHolders(v *visit) (err error) {
	cause := d.why.Cause
	queue := d.Queue
	if strings.HasPrefix(d.Queue, cause.SetAt+".") {
		queue = cause.SetAt
	}
	short := kind(cmp.Or(cause.Resource, string(memoryKind)))
	switch cause.Code {
	case "node_full", "node_reserved", "gang_lacks_room":
		d.holders, err = holdersOnNodes(v, fullNodes(d.activity), short)
	case "queue_max", "master_share", "running_apps":
		d.holders, err = holdersAmong(v, api.ListAppsParams{Queue: &queue}, short)
		d.holders.where = "in the queue " + shortQueue(queue)
	case "user_max", "running_apps_per_user":
		d.holders, err = holdersAmong(v, api.ListAppsParams{Queue: &queue, User: &d.User}, short)
		d.holders.where = "of " + d.User + " in the queue " + shortQueue(queue)
	case "user_running_apps":
		d.holders, err = holdersAmong(v, api.ListAppsParams{User: &d.User}, short)
		d.holders.where = "of " + d.User
	}
	return err
}

// fullNodes returns the first group of nodes that would take a waiting container if they had room.
func fullNodes(a api.Activity) api.Activity {
	if a.Level == api.ActivityLevelNODES && (a.Cause.Code == "node_full" || a.Cause.Code == "node_reserved" || a.State == api.ActivityStateRESERVED) {
		return a
	}
	for _, child := range a.Children {
		if group := fullNodes(child); group.Count > 0 {
			return group
		}
	}
	return api.Activity{}
}

func holdersOnNodes(v *visit, group api.Activity, short kind) (h holders, err error) {
	placeOf := map[api.AppID]int{}
	for _, node := range group.Nodes {
		containers, _, err := v.nodeContainers(node)(nil, rowsPerCall)
		if err != nil {
			return holders{}, err
		}
		for _, c := range containers {
			if short.of(api.Total(c.Resources)) == 0 {
				continue
			}
			if _, isKnown := placeOf[c.AppID]; !isKnown {
				placeOf[c.AppID], h.list = len(h.list), append(h.list, holder{App: api.App{ID: c.AppID}, holds: api.Total{Custom: map[string]float64{}}})
			}
			h.list[placeOf[c.AppID]].add(c)
		}
	}
	if h.where = "on " + strings.Join(group.Nodes, ", "); group.Count > len(group.Nodes) {
		h.where += ", among " + counted(group.Count, "full node")
	}
	h.keepLargest(short)
	for i := 0; i < len(h.list) && err == nil; i++ {
		h.list[i].App, err = client.Decode[api.App](v.api.GetApp(v.ctx, h.list[i].ID, nil))
	}
	return h, err
}

func holdersAmong(v *visit, filter api.ListAppsParams, short kind) (h holders, _ error) {
	filter.State = &unendedStates
	unended, _, err := v.apps(filter).scan(maxScanned)
	for _, app := range unended {
		if short.of(app.Used) > 0 {
			h.list = append(h.list, holder{App: app, holds: app.Used, containers: app.Containers})
		}
	}
	h.keepLargest(short)
	for i := 0; i < len(h.list) && err == nil; i++ {
		var oldest []api.Container
		oldest, _, err = v.containers(h.list[i].ID, runningContainers)(nil, containersPerPage)
		for _, c := range oldest {
			h.list[i].noteLimit(c)
		}
	}
	return h, err
}

func (h *holders) keepLargest(short kind) {
	slices.SortStableFunc(h.list, func(a, b holder) int { return cmp.Compare(short.of(b.holds), short.of(a.holds)) })
	h.list, h.more = h.list[:min(len(h.list), maxHolders)], max(len(h.list)-maxHolders, 0)
}

// outlook says what will free some of the room.
func (h holder) outlook() string {
	if h.freesAt.IsZero() {
		return "When a task ends. It has no time limit"
	}
	return "When a task ends, at the latest " + relative(h.freesAt)
}
