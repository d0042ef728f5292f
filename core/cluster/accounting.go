package cluster

import (
	"cmp"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/cluster/tasks"
	"github.com/bobbin-cluster/bobbin/core/record"
)

// maxWarnings bounds an application's record, which is saved whenever one of its containers ends.
const maxWarnings = 10

// noteGrant keeps the marks that an application's containers leave on it when they are granted.
func (a *app) noteGrant(c *container) {
	a.StartedAt, a.FirstContainer, a.LastContainer = cmp.Or(a.StartedAt, c.GrantedAt), cmp.Or(a.FirstContainer, c.ID.Seq), c.ID.Seq
	if !c.IsMaster {
		a.WorkStartedAt = cmp.Or(a.WorkStartedAt, c.GrantedAt)
	}
}

// noteProduced adds what a node says of a completed container to its application's account.
func (a *app) noteProduced(c *container) {
	a.Produced.OutputBytes += c.Exit.StdoutBytes + c.Exit.StderrBytes
	// A try that could not upload its results has failed for that, and the next try's stand in their place.
	if c.Exit.ResultsSHA256 != "" && c.Exit.Reason != record.ReasonCollectFailed {
		a.Produced.Results++
	}
	if c.Exit.Reason == record.ReasonSucceeded && c.Exit.Diagnostics != "" {
		a.warn(c)
	}
}

func (a *app) warn(c *container) {
	switch i := slices.IndexFunc(a.Warnings, func(w record.Warning) bool { return w.Text == c.Exit.Diagnostics }); {
	case i >= 0:
		a.Warnings = slices.Clone(a.Warnings) // the old list may be in a batch that is being saved
		a.Warnings[i].Count++
	case len(a.Warnings) < maxWarnings:
		a.Warnings = append(slices.Clip(a.Warnings), record.Warning{Text: c.Exit.Diagnostics, Count: 1, Container: c.ID, Task: c.Task})
	}
}

type taskLedger struct {
	tasks.Ledger
	unsaved
}

// recordOutcome notes how a completed container's task ended.
func (s *State) recordOutcome(c *container) {
	a := c.app()
	hadSuccess := a.Tasks.Succeeded > 0
	if c.Task != nil && a.tasks.NoteExit(*c.Task, c.Exit, &a.Tasks) {
		s.changes.tasks.add(a.tasks)
	}
	if !hadSuccess && a.Tasks.Succeeded > 0 {
		s.startFollowers(a)
	}
}
