package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

// App is an application in a queue.
type App struct {
	Owner any

	state       appState
	takenBack   bool // it is held until its turn to come back
	priority    int
	serial      int64
	user        string
	queue       *queue
	blacklist   map[string]bool
	accounts    []*account // one for each pool that it has asked of
	classOf     map[string]*class
	tags        map[string]*tagCount
	calmFor     time.Duration
	calmUntil   record.Time // it preempts nothing before this
	heldIn      *heldLine
	item        index.Item[*App] // in heldIn
	busyClasses int              // that the last sweep of classOf kept
	id          ids.App
	scheduler   *Scheduler
}

type appState uint8

const (
	appAdmitted appState = iota // not ready to run
	appHeld                     // ready, but for a limit on running applications, or taken back
	appRunning
	appRemoved
)

func (s *Scheduler) addApp(spec AppSpec, q *queue) *App {
	a := &App{
		id: spec.ID, user: spec.User, queue: q, serial: s.nextSerial(), scheduler: s,
		priority: *cmp.Or(spec.Priority, q.settings.DefaultPriority), classOf: map[string]*class{},
	}
	a.item.Value = a
	s.apps[a] = struct{}{}
	q.count(a.user, 1, 0)
	return a
}

// Queue returns the full path of the application's queue.
func (a *App) Queue() string { return a.queue.path }

// Priority returns the application's priority. Higher goes first.
func (a *App) Priority() int { return a.priority }

// Used returns what the application's allocations add up to.
func (a *App) Used() resource.Amounts {
	var used vector
	for _, account := range a.accounts {
		used.Add(&account.used)
	}
	return a.scheduler.names.Amounts(&used)
}

// Activate says that an application is ready to run. It starts in the first round in which the
// limits on running applications allow it, or at once if it already holds allocations.
func (s *Scheduler) Activate(a *App) {
	switch {
	case a.state != appAdmitted:
	case !a.Used().IsZero():
		s.start(a)
	default:
		s.hold(a)
	}
}

func (s *Scheduler) start(a *App) {
	s.held.remove(a)
	a.state = appRunning
	a.queue.count(a.user, 0, 1)
	s.reconsiderApp(a)
}

// RemoveApp removes an application that holds no allocation, with its asks.
func (s *Scheduler) RemoveApp(a *App) {
	if a.state == appRemoved {
		return
	}
	for _, c := range a.waitingClasses() {
		for c.first != nil {
			s.SetWaiting(c.first, 0)
		}
	}
	s.held.remove(a)
	s.leaveQueue(a)
	s.prune(a.queue)
	s.dropTags(a)
	a.state = appRemoved
	delete(s.apps, a)
}

func (s *Scheduler) leaveQueue(a *App) {
	for _, account := range a.accounts {
		s.unlink(account)
	}
	a.queue.count(a.user, -1, -a.runningCount())
	s.held.mayStart = s.held.mayStart || a.state == appRunning
}

func (a *App) runningCount() int {
	if a.state == appRunning {
		return 1
	}
	return 0
}

// SetBlacklist replaces the nodes and racks that the application's new containers stay off.
func (s *Scheduler) SetBlacklist(a *App, nodesOrRacks []string) {
	a.blacklist = make(map[string]bool, len(nodesOrRacks))
	for _, name := range nodesOrRacks {
		a.blacklist[name] = true
	}
	s.reconsiderApp(a)
}

func (a *App) waitingClasses() (classes []*class) {
	for _, account := range a.accounts {
		classes = slices.AppendSeq(classes, account.classes.All)
	}
	return classes
}

func (s *Scheduler) dropReservations(a *App) {
	for _, c := range a.waitingClasses() {
		if c.reservation != nil {
			s.endReservation(c.reservation)
		}
	}
}

// reconsiderApp forgets all that was concluded about the application's place in line.
func (s *Scheduler) reconsiderApp(a *App) {
	if a.state == appHeld {
		s.hold(a)
	}
	for _, c := range a.waitingClasses() {
		s.reconsider(c)
	}
}

// Lifetime returns how long the application may live if it asks for so long. Zero means no limit, or no wish.
func (s *Scheduler) Lifetime(a *App, asked time.Duration) (time.Duration, error) {
	usual, most := *a.queue.settings.DefaultLifetime, *a.queue.settings.MaxLifetime
	switch {
	case most == 0:
		return cmp.Or(asked, usual), nil
	case asked > most:
		return 0, refusal.TooLarge.New("lifetime_too_long", "a lifetime of %v is above the maxLifetime of %s, %v: ask for that or less", asked, a.queue.path, most)
	}
	return min(cmp.Or(asked, usual, most), most), nil
}

// Headroom returns how much more the application could be given now, in its queue's default partition.
func (s *Scheduler) Headroom(a *App) resource.Amounts {
	p := s.pool(*a.queue.settings.DefaultPartition)
	s.entitle(p)
	room := freeIn(p.sources)
	for account := s.userIn(a.queue.accounts[p.number], a.user); account != nil; account = account.parent {
		left := account.max.Beyond(&account.used)
		room.LowerTo(&left)
	}
	return s.names.Amounts(&room)
}
