package scheduler

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/ledger"
)

const dawn = record.Time(1_000_000)

// world plays the cluster around a scheduler: masters that ask, and containers that run and end.
// It keeps its own books, and audits every round against them.
type world struct {
	t          testing.TB
	s          *Scheduler
	cfg        *config.Config
	configText string
	now, next  record.Time
	stopTakes  time.Duration // from being preempted to being gone
	nodes      []*simNode
	apps       []*simApp
	containers []*container
	submitted  int64
	granted    int64
	audited    int // events
	events     []outcome
	tagCounts  map[tagQuery]tagCount // until a container comes or goes
	standing   []reserved            // the reservations that have stood throughout the latest round
	recentBooks
}

type simNode struct {
	*Node
	machine    record.Machine
	isOpen     bool
	containers []*container
}

type simApp struct {
	*App
	spec     AppSpec
	asks     []*simAsk
	banned   []string
	finishes bool // it leaves when its tasks are done
}

type simAsk struct {
	*Ask
	app      *simApp
	name     string
	request  record.Request
	isMaster bool
	runsFor  time.Duration // 0 is until it is released
	wanted   int
	askedAt  record.Time
	running  int
}

type container struct {
	*Allocation
	of        *simAsk
	on        *simNode
	has       resource.Amounts
	size      vector // the same
	seq       int64
	grantedAt record.Time
	endAt     record.Time
	warnedFor record.Time
	preempted bool
}

type outcome struct {
	at         record.Time
	what, whom string
	where      string
}

func newWorld(t testing.TB, text string) *world {
	cfg, err := config.Parse(text)
	require.NoError(t, err, text)
	s, err := New(cfg)
	require.NoError(t, err)
	s.Advance(dawn)
	books := recentBooks{pasts: map[scope]*past{}, saved: map[scope]record.RecentUse{}}
	return &world{t: t, s: s, cfg: cfg, configText: text, now: dawn, recentBooks: books}
}

func (w *world) configure(text string) error {
	cfg, err := config.Parse(text)
	if err == nil {
		err = w.s.Configure(cfg)
	}
	if err == nil {
		w.cfg, w.configText = cfg, text
		w.noteWhatMayBeForgotten()
	}
	return err
}

func (w *world) addNode(m record.Machine) error {
	n, err := w.s.AddNode(m)
	if err == nil {
		w.nodes = append(w.nodes, &simNode{Node: n, machine: m})
		n.Owner = w.nodes[len(w.nodes)-1]
		w.setOpen(w.nodes[len(w.nodes)-1], true)
	}
	return err
}

func (w *world) setOpen(n *simNode, open bool) {
	n.isOpen = open
	w.s.SetOpen(n.Node, open)
}

// loseNode removes a node. The masters ask again for what ran there.
func (w *world) loseNode(n *simNode) {
	w.setOpen(n, false)
	for _, c := range w.where(func(c *container) bool { return c.on == n }) {
		w.end(c, true)
	}
	w.s.RemoveNode(n.Node)
	w.nodes = ledger.Without(w.nodes, n)
}

func (w *world) submit(spec AppSpec) (*simApp, error) {
	w.submitted++
	spec.ID, spec.Groups = ids.App{Epoch: 1, Seq: w.submitted}, w.cfg.GroupsOf(spec.User)
	handle, err := w.s.Admit(spec)
	if err != nil {
		return nil, err
	}
	w.s.Activate(handle)
	w.apps = append(w.apps, &simApp{App: handle, spec: spec})
	return w.apps[len(w.apps)-1], nil
}

func (w *world) ask(k *simAsk, count int) (err error) {
	if k.request, err = w.s.Normalize(k.app.App, k.request, count, k.isMaster); err != nil {
		return err
	}
	k.Ask = w.s.AddAsk(k.app.App, k.request, k.isMaster)
	k.Owner, k.app.asks = k, append(k.app.asks, k)
	w.want(k, count)
	return nil
}

func (w *world) want(k *simAsk, count int) {
	k.wanted = count
	w.tell(k.app)
}

// tell passes on what an application wants. Its tasks are asked for only while its master runs.
func (w *world) tell(a *simApp) {
	headless := slices.ContainsFunc(a.asks, func(k *simAsk) bool { return k.isMaster && k.running == 0 })
	for _, k := range a.asks {
		count := k.wanted
		if headless && !k.isMaster {
			count = 0
		}
		if k.Waiting() == 0 {
			k.askedAt = w.now
		}
		w.s.SetWaiting(k.Ask, count)
	}
}

// retime gives an ask another time limit, and its containers too.
func (w *world) retime(k *simAsk, limit time.Duration) {
	w.s.SetWaiting(k.Ask, 0)
	k.request.TimeLimit = limit
	k.Ask = w.s.AddAsk(k.app.App, k.request, k.isMaster)
	k.Owner = k
	w.tell(k.app)
	for _, c := range w.where(func(c *container) bool { return c.of == k }) {
		w.s.SetEnd(c.Allocation, c.grantedAt.Add(limit)*record.Time(min(limit, 1)))
	}
}

func (w *world) where(match func(*container) bool) []*container {
	return slices.DeleteFunc(slices.Clone(w.containers), func(c *container) bool { return !match(c) })
}

func (w *world) put(c *container) {
	c.size = w.vector(c.has)
	w.containers, c.on.containers, w.tagCounts = append(w.containers, c), append(c.on.containers, c), nil
}

func (w *world) take(c *container) {
	w.containers, c.on.containers, w.tagCounts = ledger.Without(w.containers, c), ledger.Without(c.on.containers, c), nil
}

func (w *world) end(c *container, askAgain bool) {
	w.s.Release(c.Allocation)
	w.take(c)
	c.of.running--
	if askAgain {
		w.want(c.of, c.of.wanted+1)
	}
}

func (w *world) remove(a *simApp) {
	for _, c := range w.where(func(c *container) bool { return c.of.app == a }) {
		w.end(c, false)
	}
	w.s.RemoveApp(a.App)
	w.apps = ledger.Without(w.apps, a)
}

func (w *world) log(what string, c *container) {
	where := c.on.machine.Name
	if len(c.GPUs()) > 0 {
		where += fmt.Sprint(" gpu", c.GPUs())
	}
	w.events = append(w.events, outcome{w.now, what, c.of.name, where})
}

// settle runs rounds until nothing more happens at this instant.
func (w *world) settle() {
	const maxRounds = 1000
	for range maxRounds {
		for _, c := range w.where(func(c *container) bool { return c.endAt != 0 && c.endAt <= w.now }) {
			w.end(c, c.preempted)
		}
		for _, a := range slices.Clone(w.apps) {
			if a.finishes && !slices.ContainsFunc(a.asks, func(k *simAsk) bool { return !k.isMaster && k.wanted+k.running > 0 }) {
				w.events = append(w.events, outcome{at: w.now, what: "finished", whom: a.spec.Name})
				w.remove(a)
			}
		}
		before := w.reservations()
		round := w.s.Schedule()
		if w.standing = nil; len(round.Resized) == 0 {
			w.standing = w.throughout(before, w.reservations())
		}
		w.takeIn(round)
		w.next = round.Next
		if !round.More && len(round.Granted)+len(round.Preempted) == 0 {
			w.saveRecentUse()
			w.audit()
			return
		}
	}
	require.Fail(w.t, "the rounds never settle")
}

func (w *world) takeIn(round Round) {
	for _, al := range round.Resized {
		c := al.Owner.(*container)
		before := c.has
		c.has, c.size = al.Resources(), w.vector(al.Resources())
		w.auditGrowth(c, before)
		w.log("resized to "+c.has.String(), c)
	}
	w.auditGangs(round.Granted)
	for _, al := range round.Granted {
		w.start(al)
	}
	for _, warning := range round.Warned {
		c := warning.Allocation.Owner.(*container)
		w.auditWarning(c, warning.Deadline)
		c.warnedFor = warning.Deadline
		w.log("warned", c)
	}
	for _, al := range round.Reprieved {
		c := al.Owner.(*container)
		require.NotZero(w.t, c.warnedFor, "reprieved with no warning")
		c.warnedFor = 0
		w.log("reprieved", c)
	}
	for _, al := range round.Preempted {
		c := al.Owner.(*container)
		if c.of.isMaster && c.of.app.TakenBack() {
			w.auditTakingBack(c)
			w.log("taken back", c)
		} else {
			require.True(w.t, c.warnedFor != 0 && c.warnedFor <= w.now, "preempted before its grace was over")
			if len(round.Warned) == 0 { // a later plan may free more than it needs
				w.auditVictim(c)
			}
			w.log("preempted", c)
		}
		c.preempted, c.warnedFor, c.endAt = true, 0, w.now.Add(w.stopTakes)
	}
	for _, al := range round.Granted {
		if k := al.Ask().Owner.(*simAsk); k.isMaster {
			w.tell(k.app)
		}
	}
}

func (w *world) start(al *Allocation) {
	w.granted++
	c := &container{
		Allocation: al, of: al.Ask().Owner.(*simAsk), on: al.Node().Owner.(*simNode),
		has: al.Resources(), seq: w.granted, grantedAt: w.now,
	}
	al.Owner = c
	w.auditPlacement(c)
	if c.of.runsFor > 0 {
		c.endAt = w.now.Add(c.of.runsFor)
	}
	c.of.wanted--
	c.of.running++
	w.put(c)
	w.auditGrowth(c, resource.Amounts{})
	w.log("granted", c)
}

// wait lets time pass, stopping wherever something happens.
func (w *world) wait(d time.Duration) {
	for until := w.now.Add(d); ; {
		w.settle()
		if w.now == until {
			return
		}
		w.passTime(record.Earlier(w.nextEvent(), until))
	}
}

func (w *world) nextEvent() record.Time {
	next := w.next
	for _, c := range w.containers {
		next = record.Earlier(next, c.endAt)
	}
	return next
}

// reload replaces the scheduler with one restored from the books, as after a restart.
func (w *world) reload() {
	w.saveRecentUse()
	names := w.s.ledger.Names
	s, err := New(w.cfg)
	require.NoError(w.t, err)
	w.s = s
	s.ledger.Names = slices.Clone(names) // so that the sizes in the books stay true
	s.Advance(w.now)
	for _, n := range w.nodes {
		n.Node, err = s.AddNode(n.machine)
		require.NoError(w.t, err)
		n.Owner = n
	}
	w.restoreRecentUse()
	for _, a := range w.apps {
		a.spec.Queue, a.spec.Priority = a.Queue(), new(a.Priority())
		a.App = s.Readmit(a.spec)
		s.SetBlacklist(a.App, a.banned)
		for _, k := range a.asks {
			k.Ask = s.AddAsk(a.App, k.request, k.isMaster)
			k.Owner = k
		}
	}
	for _, c := range w.containers {
		c.Allocation = s.Restore(c.of.Ask, c.on.Node, c.has, c.GPUs(), c.seq, c.grantedAt)
		c.Owner, c.warnedFor = c, 0
		if c.preempted {
			s.MarkLeaving(c.Allocation)
		}
	}
	for _, a := range w.apps {
		s.Activate(a.App)
		w.tell(a)
	}
	for _, n := range w.nodes {
		w.setOpen(n, n.isOpen)
	}
}
