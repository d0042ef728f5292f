package watch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/core/taskset"
)

var gapCauses = map[api.GapCause]string{
	api.GapCauseCAPPED:   ", because they passed the cap on stored logs",
	api.GapCauseREMOVED:  ", because they were deleted from the server, as when it makes room for newer output",
	api.GapCauseDAMAGED:  ", because what the server stored is damaged",
	api.GapCauseNODEDISK: ", because the server took none for a while and the node's disk could not hold them",
	api.GapCauseLOST:     ": they were written, and then lost on the way or on the server",
}

// Gaps adds up the output that is missing from a stream.
type Gaps struct {
	MissedBytes int64
	MissedTasks taskset.Set

	byCause map[api.GapCause]int64
}

// Count takes note of an event that is a gap.
func (g *Gaps) Count(event api.OutputEvent) {
	if event.Missed == 0 && event.Cause == "" {
		return
	}
	if g.byCause == nil {
		g.byCause = map[api.GapCause]int64{}
	}
	g.byCause[event.Cause] += event.Missed
	if g.MissedBytes += event.Missed; event.Task != nil {
		g.MissedTasks.Add(*event.Task)
	}
}

// Err says what is missing and why. It is nil if all is there.
func (g *Gaps) Err() error {
	if len(g.byCause) == 0 {
		return nil
	}
	var parts []string
	for _, cause := range slices.Sorted(maps.Keys(g.byCause)) {
		amount := "bytes of output may be missing"
		if bytes := g.byCause[cause]; bytes > 0 {
			amount = fmt.Sprintf("%d bytes of output are missing", bytes)
		}
		parts = append(parts, amount+gapCauses[cause])
	}
	text := strings.Join(parts, "; ")
	if g.MissedTasks.Len() > 0 {
		text += " (" + batch.NameTasks(&g.MissedTasks) + ")"
	}
	return errors.New(text)
}
