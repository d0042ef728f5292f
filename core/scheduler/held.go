package scheduler

import "github.com/bobbin-cluster/bobbin/core/scheduler/index"

// heldApps are the applications that are ready to run, but for a limit on running ones or because they were taken back.
// Those of one user in one queue meet the same limits, so they stand in one line and only its first is ever tried.
type heldApps struct {
	lines    index.Tree[*heldLine] // by their first applications
	lineOf   map[heldKind]*heldLine
	mayStart bool // one of them may be within the limits now
}

type heldKind struct {
	queue     *queue
	user      string
	takenBack bool
}

type heldLine struct {
	heldKind
	apps index.Tree[*App] // by priority, then age
	item index.Item[*heldLine]
}

func (l *heldLine) first() *App { return l.apps.Min().Value }

// hold puts an application in its line, or in its new place after a change.
func (s *Scheduler) hold(a *App) {
	h, kind := &s.held, heldKind{a.queue, a.user, a.takenBack}
	h.remove(a)
	line := h.lineOf[kind]
	if line == nil {
		line = &heldLine{heldKind: kind}
		line.item.Value, h.lineOf[kind] = line, line
	}
	a.state, a.heldIn = appHeld, line
	line.apps.Set(&a.item, index.Key{a.rank(), a.serial})
	h.refile(line)
	h.mayStart = h.mayStart || s.runningLimit(a, a.queue, nil).passed()
}

func (h *heldApps) remove(a *App) {
	if line := a.heldIn; line != nil {
		a.heldIn = nil
		line.apps.Remove(&a.item)
		h.refile(line)
	}
}

func (h *heldApps) refile(line *heldLine) {
	if first := line.apps.Min(); first != nil {
		h.lines.Set(&line.item, *first.Key())
		return
	}
	h.lines.Remove(&line.item)
	delete(h.lineOf, line.heldKind)
}

// startHeldApps starts all that the limits allow, the highest priority first, then the oldest.
func (s *Scheduler) startHeldApps() {
	s.held.mayStart = false
	var blocked *index.Item[*heldLine] // the last line that stays held, as all before it do
	for it := s.held.lines.Min(); it != nil; {
		if a := it.Value.first(); s.runningLimit(a, a.queue, nil).passed() {
			s.start(a)
		} else {
			blocked = it
		}
		if blocked == nil {
			it = s.held.lines.Min()
		} else {
			it = blocked.Next(index.Ascending, index.Any)
		}
	}
}
