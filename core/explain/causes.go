package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/checks"
	"github.com/bobbin-cluster/bobbin/core/scheduler/ledger"
	"github.com/bobbin-cluster/bobbin/core/scheduler/queues"
	"github.com/bobbin-cluster/bobbin/core/words"
)

// finding is the one thing that keeps a class waiting most.
type finding struct {
	Cause
	verdict   Verdict
	limit     checks.Obstacle // if it is a max or the master share
	appLimit  queues.AppLimit // if it is one on running applications
	contested bool            // others may be in line for the same thing
}

func notYet(c Cause) finding { return finding{Cause: c, verdict: NotYet} }
func never(c Cause) finding  { return finding{Cause: c, verdict: Never} }

// diagnose looks at the nodes before the limits, because limits shrink with the nodes that are open.
func (q *inquiry) diagnose(c *ledger.Class, v *survey) finding {
	switch want := c.Batch(); {
	case c.App.TakenBack():
		return notYet(Because(CodeMasterTakenBack,
			"its master was stopped, because the masters of waiting jobs left no room for any of their tasks; they start again one at a time, the next when %s ends or in %s",
			q.Pending.HeadStart.ID, roughly(q.Pending.HeadStartUntil.Sub(q.Now))))
	case v.ever < want:
		return never(q.noSuchNode(c, v))
	case v.beside < want:
		return never(q.behindOwnMaster(c, v))
	case v.open < want:
		return notYet(q.closedNodes(v))
	}
	if limit, reached := q.Queues.RunningLimit(c.App.Leaf, nil, c.App.User); reached && c.App.State != ledger.Running {
		return atRunningLimit(c.App, limit)
	}
	if c.IsPreempting() && q.Pending.HeadStart == c.App && v.freed < c.Batch() {
		return notYet(Because(CodePreempting, "the masters of other waiting jobs are being stopped to make room for %s", noun(c)))
	}
	if v.freed < c.Batch() {
		return q.behindMasters(c)
	}
	if c.IsPreempting() {
		return notYet(Because(CodePreempting, "other tasks are being preempted for %s, and get up to %s to end (preemption.grace)",
			noun(c), q.Config.Preemption.Grace))
	}
	if o := q.Limits(c); !o.Passed() {
		return q.atLimit(c, o)
	}
	return q.lacksRoom(c, v)
}

func (q *inquiry) noSuchNode(c *ledger.Class, v *survey) Cause {
	const until = ", so it waits until such a node joins"
	if v.ever > 0 {
		return gangShortage(CodeGangTooLarge, c, v.ever, "even when they are empty, so it waits until more join")
	}
	// The check that the nodes got furthest with says most.
	g := v.first(checks.NodeTooSmall, checks.Blacklisted, checks.OtherUser, checks.LacksFeature, checks.LacksAttribute, checks.NotNamed, checks.OtherPartition)
	if g == nil {
		return Because(CodeNoNodes, "the cluster has no nodes, so it waits until one joins")
	}
	cause := q.describe(c, g)
	switch name := q.Names[g.Dimension]; g.Cause {
	case checks.NodeTooSmall:
		cause.Diagnostic = fmt.Sprintf("%s needs %s, and the largest node that it may use has %s",
			noun(c), Amount(name, g.Need), resource.Figure(name, g.Have))
	case checks.LacksAttribute:
		cause.Diagnostic = "no node that it may use has " + q.askedAttributes(c)
	case checks.NotNamed:
		cause.Diagnostic = "it may run only on the nodes or racks that it names, and none of those is in " + partitionName(c.Partition)
	case checks.OtherPartition:
		cause.Diagnostic = "no node is in " + partitionName(c.Partition)
	default:
		cause.Diagnostic = "no node will take it: each one that it could otherwise use " + cause.Diagnostic
	}
	cause.Diagnostic += until
	return cause
}

func gangShortage(code string, c *ledger.Class, slots int, when string) Cause {
	return Because(code, "its %d tasks must start together, and the nodes that it may use have room for %d %s", c.Waiting, slots, when).
		Counting("", map[string]int64{"asked": int64(c.Waiting), "available": int64(slots)})
}

func (q *inquiry) closedNodes(v *survey) Cause {
	closed := slices.DeleteFunc(slices.Clone(v.groups), func(g *group) bool { return g.Cause != checks.NodeClosed })
	var parts []string
	for _, g := range closed {
		part := g.names[0] + " " + g.closed.Diagnostic
		if g.count > 1 {
			part = fmt.Sprintf("%s, like %s", part, words.Count(g.count-1, "other"))
		}
		parts = append(parts, part)
	}
	cause := closed[0].closed
	switch {
	case v.open > 0:
		cause.Diagnostic = "too few nodes are taking work for its gang: " + strings.Join(parts, "; ")
	case len(v.groups) == 1:
		cause.Diagnostic = "every node " + cause.Diagnostic
	default:
		cause.Diagnostic = "no node that suits it is taking work: " + strings.Join(parts, "; ")
	}
	return cause
}

func (q *inquiry) lacksRoom(c *ledger.Class, v *survey) finding {
	slots := q.slotsNow(c, checks.AnyNode)
	g := v.first(checks.NodeReserved, reservedForIt, checks.NodeFull, checks.UnmetConstraint)
	var cause Cause
	switch {
	case slots >= c.Batch() && c.CountsTags() && !q.getsTurn(c):
		return notYet(Because(string(checks.UnmetConstraint), "no way was found to place %s that meets its rules on which tasks may share a node or rack", noun(c)))
	case slots >= c.Batch():
		return notYet(Because(CodeNextRound, "%s passes every check, and waits only for its turn", noun(c)))
	case q.IsDelayed(c):
		cause = Because(string(checks.LocalityDelay), "%s waits another %s for the nodes and racks that it prefers", noun(c), roughly(q.RelaxesAt(c).Sub(q.Now)))
		if c.Placement.RelaxAfter == nil {
			cause.Setting = "allocation.localityDelay"
		}
		return notYet(cause)
	case slots > 0:
		cause = gangShortage(CodeGangLacksRoom, c, slots, "now")
	case g == nil || g.Need == 0:
		return notYet(Because(string(checks.UnmetConstraint), "every node that is taking work would break the rules on which tasks %s may share a node or rack with", noun(c)))
	default:
		cause = q.shortOnNodes(c, g)
	}
	if c.Reservation != nil {
		cause.Details = "Room is reserved for it as it comes free."
	}
	return finding{Cause: cause, verdict: NotYet, contested: true}
}

// getsTurn reports whether the class is yet to be tried as things stand.
func (q *inquiry) getsTurn(c *ledger.Class) bool {
	return c.App.State != ledger.Running || c.Partition.Unsorted || q.Scheduler.HasWork()
}

func (q *inquiry) shortOnNodes(c *ledger.Class, g *group) Cause {
	code, name, state := checks.NodeFull, q.Names[g.Dimension], "free"
	if g.Cause == checks.NodeReserved {
		code, state = checks.NodeReserved, "that is not reserved for others"
	}
	who := noun(c)
	if c.Batch() > 1 {
		who = fmt.Sprintf("each of its %d tasks", c.Waiting)
	}
	return Because(string(code), "%s needs %s, and the best node for it has %s %s",
		who, Amount(name, g.Need), resource.Figure(name, g.Have), state).
		Counting(name, map[string]int64{"asked": g.Need, "available": g.Have})
}

var limitCodes = map[string]string{
	string(checks.QueueMax): CodeQueueMax, string(checks.UserMax): CodeUserMax, string(checks.MasterShare): CodeMasterShare,
	queues.MaxRunningApps: CodeRunningApps, queues.MaxRunningAppsPerUser: CodeRunningAppsPerUser, queues.UserMaxRunningApps: CodeUserRunningApps,
}

// limitPhrases say what each of a queue's limits is, for someone who has never seen the configuration.
var limitPhrases = map[string]string{
	string(checks.QueueMax):      "the limit of queue",
	string(checks.UserMax):       "the limit for one user in queue",
	string(checks.MaxPerQueue):   "this user's own limit in queue",
	string(checks.MasterShare):   "the limit for all masters in queue",
	queues.MaxRunningApps:        "the limit on running jobs in queue",
	queues.MaxRunningAppsPerUser: "the limit on one user's running jobs in queue",
}

// settingOf describes a limit, and says where the configuration states it.
func settingOf(of *queues.Queue, setting string) (phrase, setAt string) {
	described := func(where string) string {
		return fmt.Sprintf("%s %s (%s%s)", limitPhrases[setting], of.Path, setting, where)
	}
	switch setting {
	case queues.UserMaxRunningApps:
		return "this user's own limit on running jobs (maxRunningApps)", "users"
	case string(checks.MaxPerQueue):
		return described(""), "users"
	}
	for q := range of.Upwards {
		if setting == string(checks.UserMax) && q.Spec.UserMax == nil || setting == string(checks.MasterShare) && q.Spec.MasterShare == nil {
			continue
		}
		setAt = q.Path
		if q.Origin == queues.OnDemand {
			setAt = q.Parent.Path + ".onDemand"
		}
		if setAt != of.Path {
			return described(", set at " + setAt), setAt
		}
		return described(""), setAt
	}
	return described(", by default"), "default"
}

func (f finding) forever() finding {
	f.verdict, f.contested = Never, false
	return f
}

func atRunningLimit(a *ledger.App, limit queues.AppLimit) finding {
	whose := a.User
	if limit.Setting == queues.MaxRunningApps {
		whose = "the queue"
	}
	phrase, setAt := settingOf(limit.At, limit.Setting)
	f := notYet(Because(limitCodes[limit.Setting], "%s is %d, and %s runs %s", phrase, limit.Most, whose, words.Count(limit.Running, "job")).
		Counting("", map[string]int64{"asked": 1, "used": int64(limit.Running), "limit": int64(limit.Most)}))
	f.Setting, f.SetAt, f.appLimit, f.contested = limit.Setting, setAt, limit, true
	if limit.Most == 0 {
		return f.forever()
	}
	return f
}

// Stranded says why the configuration leaves an application with no queue or no way to go on, or returns "".
func Stranded(v *checks.View, a *ledger.App) string {
	if limit, reached := v.Queues.RunningLimit(a.Leaf, nil, a.User); reached && limit.Most == 0 && a.State != ledger.Running && !a.TakenBack() {
		phrase, _ := settingOf(limit.At, limit.Setting)
		return phrase + " is 0"
	}
	for _, c := range a.WaitingClasses() {
		if err := v.CheckClassIn(a.Leaf, c); err != nil {
			return err.Error()
		}
	}
	if a.Leaf.Origin == queues.Removed {
		return a.Queue() + " is gone: the job runs on, without the queue's guarantee and settings"
	}
	return ""
}

func (q *inquiry) atLimit(c *ledger.Class, o checks.Obstacle) finding {
	a, d, name := o.At, o.Dimension, q.Names[o.Dimension]
	setting := o.Cause
	if setting == checks.UserMax {
		setting = checks.MaxSetting(a, d)
	}
	phrase, setAt := settingOf(a.Queue, string(setting))
	f := finding{verdict: NotYet, limit: o, contested: true}
	if !a.Queue.Spec.MayUse(c.Partition.Name) {
		f.Cause = Because(CodePartitionForbidden, "%s may not use %s", a.Queue.Path, partitionName(c.Partition))
		f.Setting, f.SetAt = "partitions", setAt
		return f.forever()
	}
	limit, used, users := a.Max[d], q.Usage(a).Used[d], "in use"
	if o.Cause == checks.MasterShare {
		limit, used, users = q.MasterPercent(c, a, 0).Of(a.Ceiling[d]), q.Usage(a).Masters[d], "in use by masters"
	}
	f.Cause = Because(limitCodes[string(o.Cause)], "%s needs %s, and %s is %s, with %s %s", noun(c), Amount(name, o.Need), phrase, resource.Figure(name, limit), resource.Figure(name, used), users).
		Counting(name, map[string]int64{"asked": o.Need, "used": used, "limit": limit, "available": o.Have})
	f.Setting, f.SetAt = string(setting), setAt
	if limit-used > o.Have {
		f.Diagnostic += fmt.Sprintf(" and %s reserved for others", resource.Figure(name, limit-used-o.Have))
	}
	if o.Cause == checks.MasterShare || c.Master || o.Cause == checks.UserMax && c.Batch() == 1 {
		return f // the first master, and a user's first task, always pass
	}
	return q.withMastersUnder(c, f)
}
