package cli

import (
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/core/words"
)

// localTime writes a moment in the user's time zone, or nothing if it has not come.
func localTime(moment time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return moment.Local().Format(time.DateTime)
}

func roughTotal(total api.Total) string { return words.Size(total.Amounts()) }

// endingOf words what has become of a container.
func endingOf(c api.Container) string {
	if c.ExitCode == nil {
		return "is " + strings.ToLower(string(c.State))
	}
	return batch.Ending(c.Reason, *c.ExitCode)
}

// shellWord quotes text for a command that the user is invited to paste.
func shellWord(text string) string {
	if regexp.MustCompile(`^[\w./-]+$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// meter draws a fraction as a bar.
func meter(used, all float64) string {
	const meterWidth = 10
	filled := 0
	if all > 0 {
		filled = min(meterWidth, int(math.Round(used/all*meterWidth)))
	}
	return "[" + strings.Repeat("#", filled) + strings.Repeat(".", meterWidth-filled) + "]"
}
