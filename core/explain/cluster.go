package explain

import (
	"fmt"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/words"
)

// These are the causes that only the cluster knows of, and not its scheduler.

const maxAppsNamed = 3

// Prerequisites is what an application still waits for before its first attempt.
type Prerequisites struct {
	Held                               bool
	ToSucceed, ToEnd, ToSucceedInATask []ids.App
	BeginAt                            record.Time // zero once it has come
}

// Cause names the first of them, if there is one.
func (p Prerequisites) Cause(id ids.App) (cause Cause, waits bool) {
	switch {
	case p.Held:
		return Because(CodeAppHeld, "it is held, and starts nothing until `bobbin release %s`", id), true
	case len(p.ToSucceed) > 0:
		return Because(CodeAfter, "it waits for %s to succeed", nameApps(p.ToSucceed)), true
	case len(p.ToEnd) > 0:
		return Because(CodeAfter, "it waits for %s to end", nameApps(p.ToEnd)), true
	case len(p.ToSucceedInATask) > 0:
		return Because(CodeAfter, "it waits for a task of %s to succeed", nameApps(p.ToSucceedInATask)), true
	case p.BeginAt != 0:
		return Because(CodeBegin, "it is not to begin before %s", p.BeginAt.UTC().Format(time.RFC3339)), true
	}
	return cause, false
}

func nameApps(apps []ids.App) string {
	var names []string
	for _, id := range apps[:min(len(apps), maxAppsNamed)] {
		names = append(names, id.String())
	}
	if more := len(apps) - len(names); more > 0 {
		names = append(names, words.Count(more, "other"))
	}
	return strings.Join(names, " and ")
}

// Idle is for an application that asks for nothing. It runs so many tasks, and its master has so long left to register.
func Idle(a *record.App, by record.Caller, tasks int, left time.Duration) Explanation {
	attempt := a.Attempts[len(a.Attempts)-1]
	if attempt.State != record.AttemptLaunched {
		return Of(NotWaiting, Because(CodeNoDemand, "it has %s running, and asks for no more", words.Count(tasks, "task")))
	}
	who := "its submitter's own master"
	if a.Managed {
		who = "its master on " + attempt.Node
	}
	cause := Because(CodeMasterUnregistered, "%s has not yet registered with the server, and has %s left to do so", who, left.Round(time.Second))
	cause.Setting = "masters.expiry"
	if before := len(a.Attempts) - 2; before >= 0 && by.Sees(a) {
		cause.Details = fmt.Sprintf("Attempt %d failed: %s", a.Attempts[before].Number, a.Attempts[before].Diagnostics)
	}
	return Of(NotYet, cause)
}

// RecoveryGate is for a server that waits so much longer for so many nodes.
func RecoveryGate(left time.Duration, unreported int) Cause {
	cause := Because(CodeRecoveryGate, "the server has restarted, and starts nothing for %s more unless its %s report sooner (recovery.wait)",
		left.Round(time.Second), words.Count(unreported, "missing node"))
	cause.Setting = "recovery.wait"
	return cause.Counting("", map[string]int64{"unreported": int64(unreported)})
}

// WhyClosed says why a node takes no containers. reported is whether the server knows what it holds.
func WhyClosed(n *record.Node, reported bool) Cause {
	switch {
	case n.Drain != nil:
		return Cause{Code: CodeNodeDrained, Diagnostic: "is drained", Details: n.Drain.Reason}
	case n.HealthReport != "":
		return Cause{Code: CodeNodeUnhealthy, Diagnostic: "is unhealthy (" + words.FirstLine(n.HealthReport) + ")"}
	case !reported:
		return Cause{Code: CodeNodeUnreported, Diagnostic: "has yet to report what it runs"}
	}
	return Cause{Code: CodeNodeHasStrays, Diagnostic: "is still stopping tasks that the server had given up for lost"}
}
