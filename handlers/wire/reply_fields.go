package wire

import (
	"cmp"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/core/yarnlaunch"
)

// These make the fields of replies that are more than a copy.

func appID(id ids.App) string             { return id.String() }
func containerID(id ids.Container) string { return id.String() }
func utc(at record.Time) time.Time        { return at.UTC() }
func millis(d time.Duration) int64        { return d.Milliseconds() }
func port(number uint16) int              { return int(number) }
func rack(name string) string             { return cmp.Or(name, scheduler.DefaultRack) }
func isDrained(drain *record.Drain) bool  { return drain != nil }
func askAgain(why record.Reason) bool     { return why.AskAgain() }

func launchForNode(l *record.Launch) api.Launch { return launch(yarnlaunch.ForNode(*l)) }

func containerIDIfAny(id ids.Container) string { return id.StringIfAny() }

func attempts(app record.App) []api.Attempt {
	list := make([]api.Attempt, len(app.Attempts))
	for i, a := range app.Attempts {
		list[i] = attempt(a)
		list[i].ID = ids.Attempt{App: app.ID, Number: a.Number}.String()
	}
	return list
}

func taskChange(c record.TaskChange) api.TaskChange {
	change := api.TaskChange{TimeLimitMs: c.TimeLimit.Milliseconds(), MemoryMiB: c.MemoryMiB, Vcores: resource.Count(c.MilliCores)}
	if c.MilliGPUs != nil {
		change.GPUs = new(resource.Count(*c.MilliGPUs))
	}
	return change
}

func exitCode(c record.Container) *int {
	if c.State != record.ContainerCompleted {
		return nil
	}
	return new(c.Exit.Code)
}

func isStopping(c record.Container) bool {
	return c.State != record.ContainerCompleted && c.Stopping != ""
}

// Measurements lists memory and cores apart.
func Measurements(m record.Measurements) api.Measurements {
	measured := api.Measurements{StepMs: m.Step.Milliseconds()}
	if m.Now != nil {
		measured.Now = &api.Sample{MemoryMiB: m.Now.MemoryMiB, Vcores: resource.Count(m.Now.MilliCores)}
	}
	for _, step := range m.Steps {
		measured.MemoryMiB = append(measured.MemoryMiB, step.MemoryMiB)
		measured.Vcores = append(measured.Vcores, resource.Count(step.MilliCores))
	}
	return measured
}

func shutdown(reason string) *api.Shutdown {
	if reason == "" {
		return nil
	}
	return &api.Shutdown{Reason: reason}
}

func remedy(w explain.Wait) *api.Remedy {
	r := w.Remedy
	if r == nil {
		return nil
	}
	offered := &api.Remedy{Summary: r.Summary, Queue: r.Queue, Priority: r.Priority}
	if r.Request != nil {
		offered.Ask = new(ask(record.Wish{ID: w.AskID, Count: r.Count, Request: *r.Request}))
	}
	return offered
}

func partitions(byName map[string]scheduler.QueueAmounts) (list []api.QueuePartition) {
	for name, amounts := range byName {
		p := partition(amounts)
		p.Name = name
		list = append(list, p)
	}
	slices.SortFunc(list, func(a, b api.QueuePartition) int { return cmp.Compare(a.Name, b.Name) })
	return list
}
