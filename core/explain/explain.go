// Package explain holds the answers to "why is my job not running?" and "why did it fail?".
// It puts the checks that decide to a view of the scheduler, changes nothing there, and has all the wording.
package explain

import (
	"fmt"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// Verdict says whether waiting will help.
type Verdict string

// The verdicts.
const (
	NotWaiting Verdict = "NOT_WAITING"
	NotYet     Verdict = "NOT_YET"
	Never      Verdict = "NEVER" // until the cluster, the configuration or the ask changes
	Ended      Verdict = "ENDED"
)

// Explanation says why an application waits, or how it ended.
type Explanation struct {
	Summary string
	Verdict Verdict
	Cause   Cause
	Waits   []Wait
}

// Cause is the outcome of the check that decided.
type Cause struct {
	Code       string // stable, in snake_case
	Diagnostic string // a clause with no full stop
	Details    string
	Resource   string             // what Numbers count, unless that is applications, containers or nodes
	Numbers    map[string]float64 // memory is in MiB
	Setting    string
	SetAt      string
}

// Wait says why an ask, and the others like it, waits.
type Wait struct {
	AskID    string
	Waiting  int
	Request  record.Request
	Master   bool
	Verdict  Verdict
	Cause    Cause
	Ahead    []Rival
	WhyAhead string // what recent use has to do with that, with its punctuation
	Remedy   *Remedy
	StartsIn string      // StartsAt, in words
	StartsAt record.Time // an estimate, or zero
}

// Rival is an application whose turn comes earlier.
type Rival struct {
	App         ids.App
	User, Queue string
	Waiting     int
}

// Remedy is one change with which an ask passes every check now.
type Remedy struct {
	Summary  string
	Queue    string
	Priority *int
	Request  *record.Request // to ask for instead, Count times
	Count    int
}

// Because returns a cause with no numbers.
func Because(code, format string, args ...any) Cause {
	return Cause{Code: code, Diagnostic: fmt.Sprintf(format, args...)}
}

// Of returns an explanation that has one cause.
func Of(verdict Verdict, cause Cause) Explanation {
	return Explanation{Summary: openings[verdict] + cause.Diagnostic + ".", Verdict: verdict, Cause: cause}
}

// OfWaits leads with the first wait that will never end, or else with the first.
func OfWaits(waits []Wait) Explanation {
	lead := waits[max(0, slices.IndexFunc(waits, func(w Wait) bool { return w.Verdict == Never }))]
	return Explanation{Summary: lead.Summary(), Verdict: lead.Verdict, Cause: lead.Cause, Waits: waits}
}

// openings begin the summary of each verdict.
var openings = map[Verdict]string{NotWaiting: "Not waiting: ", NotYet: "Not yet: ", Never: "Never, as things stand: ", Ended: "Ended: "}

// Summary puts the wait into one sentence.
func (w *Wait) Summary() string {
	text := openings[w.Verdict] + w.Cause.Diagnostic
	if len(w.Ahead) > 0 {
		text += fmt.Sprintf("; %s of %s is ahead", w.Ahead[0].App, w.Ahead[0].User)
		if len(w.Ahead) > 1 {
			text += ", among others"
		}
	}
	text += w.WhyAhead
	if w.StartsAt != 0 {
		text += "; it should start in about " + w.StartsIn
	}
	if w.Remedy != nil {
		text += "; to start now, " + w.Remedy.Summary
	}
	return text + "."
}

// Amount writes an amount of one resource, such as "4Gi of memory" or "2 vcores".
func Amount(name string, amount int64) string {
	switch {
	case name == resource.Memory:
		return resource.FormatMemory(amount) + " of memory"
	case name == resource.Vcores && amount == resource.Unit:
		return "1 vcore"
	}
	return resource.FormatCount(amount) + " " + name
}

// Counting returns the cause with these amounts of a resource as its numbers.
func (c Cause) Counting(name string, amounts map[string]int64) Cause {
	c.Resource, c.Numbers = name, make(map[string]float64, len(amounts))
	for key, amount := range amounts {
		c.Numbers[key] = float64(amount)
		if name != resource.Memory && name != "" {
			c.Numbers[key] = resource.Count(amount)
		}
	}
	return c
}
