package scheduler

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/record"
)

// The bounds on one explanation.
const (
	maxWaits        = 20
	maxWaitVisits   = 50_000 // nodes, over all of them: a large cluster gets fewer
	maxWaitsInDepth = 3      // get rivals, an estimate and a remedy
	maxRivalsShown  = 5
	maxRivals       = 20_000 // with more classes in line, nothing is promised
)

// Inquiry says who asks for an explanation, and supplies what only the scheduler's caller knows.
type Inquiry struct {
	By     record.Caller
	AskID  func(*Ask) string
	Closed func(*Node) explain.Cause // why a node is closed, as in "is drained"
}

// inquiry puts the checks that decide to a state that it leaves as it was.
type inquiry struct {
	*Scheduler
	Inquiry
	line      []*class // all that wait in running applications; nil until needed
	stalls    stallFinder
	stalledOf map[*App]bool
	roomy     map[vector][]*Node
}

func (s *Scheduler) inquire(q Inquiry) *inquiry {
	for _, p := range s.pools {
		s.entitle(p)
		p.line()
	}
	return &inquiry{Scheduler: s, Inquiry: q, stalls: stallFinder{scheduler: s}, stalledOf: map[*App]bool{}, roomy: map[vector][]*Node{}}
}

func (q *inquiry) sees(a *App) bool { return q.By.Sees(&record.App{User: a.user}) }

// Explain says why each kind of ask of an application waits, in the order of their turns.
func (s *Scheduler) Explain(a *App, asking Inquiry) []explain.Wait {
	q := s.inquire(asking)
	var waits []explain.Wait
	for i, c := range a.firstClasses(min(maxWaits, max(maxWaitsInDepth, maxWaitVisits/max(1, len(s.nodes))))) {
		waits = append(waits, q.wait(c, i < maxWaitsInDepth))
	}
	return waits
}

func (a *App) firstClasses(limit int) (classes []*class) {
	for _, own := range a.accounts {
		for c := range own.classes.All {
			if len(classes) == limit {
				return classes
			}
			classes = append(classes, c)
		}
	}
	return classes
}

func (q *inquiry) wait(c *class, inDepth bool) explain.Wait {
	f := q.diagnose(c, q.survey(c, nil))
	w := explain.Wait{AskID: q.AskID(c.first), Waiting: c.waiting, Request: q.request(c), Master: c.master, Verdict: f.verdict, Cause: f.Cause}
	if !inDepth || f.Code == codeNextRound {
		return w
	}
	if f.contested {
		ahead := q.ahead(c, f.limit)
		w.Ahead = rivals(c, ahead)
		w.StartsAt = q.estimate(c, f.limit, ahead)
		if w.StartsAt != 0 {
			w.StartsIn = roughly(w.StartsAt.Sub(q.now))
		}
	}
	if q.sees(c.app) {
		w.Remedy = q.remedy(c)
	}
	return w
}

func (q *inquiry) request(c *class) record.Request {
	return record.Request{Resources: q.names.Amounts(&c.size), Priority: c.priority, Gang: c.gang, TimeLimit: c.timeLimit, Placement: c.placement}
}

// inLine returns every class that competes for a turn, and whether those are all.
func (q *inquiry) inLine() (classes []*class, complete bool) {
	if q.line == nil {
		q.line = []*class{}
		for _, p := range q.pools {
			for c := range p.root.waiting {
				if len(q.line) == maxRivals {
					break
				}
				q.line = append(q.line, c)
			}
		}
	}
	return q.line, len(q.line) < maxRivals
}

// ahead returns the classes that will be served before c from what it waits for: a limit, or else the nodes.
func (q *inquiry) ahead(c *class, limit obstacle) (ahead []*class) {
	if limit.countsApps() {
		return q.heldAhead(c.app, limit)
	}
	line, _ := q.inLine()
	for _, other := range line {
		switch {
		case other == c || other.pool != c.pool:
		case limit.at != nil && (!other.account.isUnder(limit.at) || limit.cause == masterShare && !other.master):
		case other.reservation != nil && !q.mayUseHeld(c, other.reservation) && c.reservation == nil:
			ahead = append(ahead, other)
		case c.reservation != nil || compareTurns(other, c) > 0 || !other.size.Fits(c.pool.largestNode()):
		case limit.at != nil || q.limits(other).passed():
			ahead = append(ahead, other)
		}
	}
	slices.SortFunc(ahead, compareTurns)
	return ahead
}

// heldAhead returns a class for each of the first applications that the same limit holds before a.
func (q *inquiry) heldAhead(a *App, limit obstacle) (ahead []*class) {
	for line := range q.held.lines.All {
		if o := q.runningLimit(line.first(), line.queue, nil); o.at != limit.at || limit.cause != runningApps && line.user != a.user {
			continue
		}
		enough := len(ahead) + maxRivalsShown
		for other := range line.apps.All {
			if len(ahead) == enough || compareAge(other, a) >= 0 {
				break
			}
			ahead = append(ahead, other.firstClasses(1)...)
		}
	}
	slices.SortFunc(ahead, func(x, y *class) int { return compareAge(x.app, y.app) })
	return ahead[:min(len(ahead), maxRivalsShown)]
}

func rivals(c *class, ahead []*class) (list []explain.Rival) {
	for _, other := range ahead {
		a := other.app
		switch i := slices.IndexFunc(list, func(r explain.Rival) bool { return r.App == a.id }); {
		case i >= 0:
			list[i].Waiting += other.waiting
		case a != c.app && len(list) < maxRivalsShown:
			list = append(list, explain.Rival{App: a.id, User: a.user, Queue: a.queue.path, Waiting: other.waiting})
		}
	}
	return list
}
