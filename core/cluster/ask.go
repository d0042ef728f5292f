package cluster

import (
	"cmp"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/cluster/footprint"
	"github.com/bobbin-cluster/bobbin/core/cluster/tasks"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
)

// maxRaises bounds what an ask remembers of its past. Beyond it, later containers seem to have waited longer.
const maxRaises = 64

type ask struct {
	record.Ask
	unsaved
	app       *app
	scheduled *scheduler.Ask
	count     record.AskCount
	waiting   int // as last added to app.waiting
	tasks     tasks.List
}

func (k *ask) status() protocol.AskStatus {
	return protocol.AskStatus{ID: k.ID, Wanted: k.count.Wanted, Granted: k.count.Granted, Waiting: k.waiting}
}

func (k *ask) launch() *record.Launch {
	if k.ForMaster {
		return &k.app.submission.Master.Launch
	}
	return k.Launch
}

// createAsk adds an ask to the present attempt and stores it.
func (s *State) createAsk(a *app, rec record.Ask) *ask {
	rec.Key, rec.Attempt = record.AskKey{App: a.ID, Seq: len(a.asks)}, a.attempt().Number
	s.changes.batch.Asks = append(s.changes.batch.Asks, rec)
	return s.addAsk(a, rec)
}

func (s *State) addAsk(a *app, rec record.Ask) *ask {
	k := &ask{Ask: rec, app: a, count: record.AskCount{Key: rec.Key}, tasks: tasks.NewList(rec.Tasks)}
	s.enterAsk(k)
	a.asks = append(a.asks, k)
	a.keep(footprint.Ask(&rec))
	if !rec.ForMaster && rec.Attempt == a.attempt().Number {
		a.asksByID[rec.ID] = k
	}
	return k
}

// enterAsk gives the scheduler the ask's request. The containers that it has had under an earlier one stay its own.
func (s *State) enterAsk(k *ask) {
	k.scheduled = s.scheduler.AddAsk(k.app.scheduled, k.Request, k.ForMaster)
	k.scheduled.Owner = k
}

func (s *State) setWanted(k *ask, wanted int) {
	count := &k.count
	if wanted == count.Wanted {
		return
	}
	count.Raises = slices.DeleteFunc(count.Raises, func(r record.Raise) bool { return r.From >= wanted })
	if wanted > count.Wanted && len(count.Raises) < maxRaises {
		count.Raises = append(count.Raises, record.Raise{From: count.Wanted, At: s.now})
	}
	count.Wanted = wanted
	s.changes.asks.add(k)
	s.reschedule(k)
}

// wantedSince returns since when the ask's next container has been wanted.
func (s *State) wantedSince(k *ask) record.Time {
	count := &k.count
	for len(count.Raises) > 1 && count.Raises[1].From <= count.Granted {
		count.Raises = count.Raises[1:]
	}
	if len(count.Raises) == 0 {
		return s.now
	}
	return count.Raises[0].At
}

// reschedule tells the scheduler of a change to the ask's counts that was not its own doing.
func (s *State) reschedule(k *ask) {
	k.recount()
	s.scheduler.SetWaiting(k.scheduled, k.offered())
	if len(k.app.Avoid) > 0 {
		s.toReview[k.app.ID] = k.app
	}
}

// offered returns how many of the ask's containers the scheduler is to find room for.
func (k *ask) offered() int {
	if k.app.throttled || k.app.Held {
		return 0
	}
	return k.waiting
}

func (k *ask) recount() {
	waiting := max(0, k.count.Wanted-k.count.Granted)
	if waiting == 0 {
		k.app.waitingAsks.Delete(k.Key.Seq)
	} else if k.waiting == 0 {
		k.app.waitingAsks.Set(k.Key.Seq, k)
	}
	k.app.waiting += waiting - k.waiting
	k.waiting = waiting
}

// consume counts one grant against the ask, and returns the grant's task if the ask has tasks.
func (s *State) consume(k *ask) *int {
	task := k.nextTask()
	k.count.Granted++
	k.recount()
	s.changes.asks.add(k)
	return task
}

func (k *ask) nextTask() *int {
	if len(k.Tasks) == 0 {
		return nil
	}
	if returned := k.count.ReturnedTasks; len(returned) > 0 {
		k.count.ReturnedTasks = returned[1:]
		return new(returned[0])
	}
	return new(k.tasks.At(k.count.Granted))
}

// restore undoes the grant of a container that nobody has heard of.
func (s *State) restore(k *ask, task *int) {
	if task != nil {
		k.count.ReturnedTasks = append(k.count.ReturnedTasks, *task)
	}
	k.count.Granted--
	s.changes.asks.add(k)
	s.reschedule(k)
}

// checkAsks returns, for each wish that is new, the request to schedule it by.
func (s *State) checkAsks(a *app, wishes []protocol.Ask) ([]record.Request, error) {
	requests := make([]record.Request, len(wishes))
	seen := make(map[string]bool, len(wishes))
	total := len(a.asksByID)
	for i, wish := range wishes {
		var err error
		switch k := a.asksByID[wish.ID]; {
		case seen[wish.ID]:
			err = refusal.Invalid.New("duplicate_ask", "the ask %q stands twice in one call: state it once, with its total count", wish.ID)
		case k != nil:
			err = s.checkRepeatedAsk(k, wish)
		default:
			total++
			wish.Request = a.TaskChange.Apply(wish.Request)
			requests[i], err = s.checkNewAsk(a.scheduled, wish)
			err = cmp.Or(err, s.checkTimeLimit(a.scheduled, &a.submission, wish.Request.TimeLimit))
		}
		if err != nil {
			return nil, err
		}
		seen[wish.ID] = true
	}
	if limit := s.config.Limits.AsksPerApp; total > limit && total > len(a.asksByID) {
		return nil, refusal.TooLarge.New("too_many_asks",
			"this attempt would have %d asks, and limits.asksPerApp is %d: raise an ask's count instead of adding ids", total, limit)
	}
	return requests, nil
}

func (s *State) checkNewAsk(scheduled *scheduler.App, wish protocol.Ask) (record.Request, error) {
	if err := cmp.Or(wish.Check(), checkGrace(scheduled, wish.Launch)); err != nil {
		return record.Request{}, err
	}
	return s.scheduler.Normalize(scheduled, protocol.Needing(wish.Request, wish.Launch), wish.Count, false)
}

func (s *State) checkRepeatedAsk(k *ask, wish protocol.Ask) error {
	if err := wish.CheckRepeat(&k.Ask, k.tasks.Len()); err != nil || wish.Count <= k.count.Wanted {
		return err
	}
	_, err := s.scheduler.Normalize(k.app.scheduled, k.app.TaskChange.Apply(k.Stated), max(0, wish.Count-k.count.Granted), false)
	return err
}

// applyAsks takes wishes that checkAsks has passed, with the requests that it returned.
func (s *State) applyAsks(a *app, wishes []protocol.Ask, requests []record.Request) {
	for i, wish := range wishes {
		k := a.asksByID[wish.ID]
		if k == nil {
			k = s.createAsk(a, wish.Record(requests[i]))
		}
		s.setWanted(k, wish.Count)
	}
}
