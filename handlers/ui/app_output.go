package ui

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

// readOutput shows the first container that one of these finds.
func (d *appDetail) readOutput(v *visit) error {
	if !v.seesInside(d.App) {
		return nil
	}
	for _, find := range []func(*visit) ([]api.Container, error){d.pickedTask, d.causeOfFailure, d.shownBefore, d.oldestRunning, d.firstEnded} {
		found, err := find(v)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			continue
		}
		// While a job waits for its first task, a master that has nothing to say is of no interest.
		if log := readLog(v, latestWorker(found)); !log.container.Master || d.tasks.total == 0 || log.shown.Name != "" || log.container.Diagnostics != "" {
			d.log = log
		}
		return nil
	}
	return nil
}

func (d *appDetail) pickedTask(v *visit) ([]api.Container, error) {
	if task := v.number("task"); task != nil {
		return v.tries(d.ID, *task)
	}
	return nil, nil
}

// causeOfFailure passes over a task that failed and then succeeded.
func (d *appDetail) causeOfFailure(v *visit) ([]api.Container, error) {
	switch {
	case d.EndedAt.IsZero() || d.FinalStatus == api.FinalStatusSUCCEEDED:
		return nil, nil
	case len(d.failures) > 0:
		return d.failures[0].tries, nil
	}
	found, _, err := v.containers(d.ID, failedContainers)(nil, containersPerPage)
	return slices.DeleteFunc(found, func(c api.Container) bool { return c.Task != nil }), err
}

// shownBefore keeps an open page on the task that it shows, while others come and go.
func (d *appDetail) shownBefore(v *visit) ([]api.Container, error) {
	id, _ := v.shownLog()
	if id == "" {
		return nil, nil
	}
	c, err := client.Decode[api.Container](v.api.GetContainer(v.ctx, id))
	switch {
	case err != nil || c.AppID != d.ID || c.Master:
		return nil, nil
	case c.Task != nil:
		return v.tries(d.ID, *c.Task)
	}
	return []api.Container{c}, nil
}

func (d *appDetail) oldestRunning(v *visit) ([]api.Container, error) {
	found, _, err := v.containers(d.ID, runningContainers)(nil, 2) // one may be its master
	if at := slices.IndexFunc(found, func(c api.Container) bool { return !c.Master }); at >= 0 {
		return found[at : at+1], err
	}
	return nil, err
}

func (d *appDetail) firstEnded(v *visit) ([]api.Container, error) {
	for _, state := range []taskState{failed, stopped, succeeded} {
		if ranges := d.tasks.ranges[state]; len(ranges) > 0 {
			return v.tries(d.ID, ranges[0].Start)
		}
	}
	first, _, err := v.containers(d.ID, api.ListContainersParams{})(nil, containersPerPage)
	return first, err
}

// latestWorker returns the last container that is not a master, or else the last of all.
func latestWorker(containers []api.Container) api.Container {
	for _, c := range slices.Backward(containers) {
		if !c.Master {
			return c
		}
	}
	return containers[len(containers)-1]
}
