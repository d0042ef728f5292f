package render

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/core/words"
)

// LocalTime writes a moment in the user's time zone, or nothing if it has not come.
func LocalTime(moment time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return moment.Local().Format(time.DateTime)
}

// Total writes resources, rounded for the eye.
func Total(total api.Total) string { return words.Size(total.Amounts()) }

// Ending words what has become of a container.
func Ending(c api.Container) string {
	if c.ExitCode == nil {
		return "is " + strings.ToLower(string(c.State))
	}
	return batch.Ending(c.Reason, *c.ExitCode)
}

// Meter draws a fraction as a bar.
func Meter(used, all float64) string {
	const meterWidth = 10
	filled := 0
	if all > 0 {
		filled = min(meterWidth, int(math.Round(used/all*meterWidth)))
	}
	return "[" + strings.Repeat("#", filled) + strings.Repeat(".", meterWidth-filled) + "]"
}

// Printable makes anyone's text safe for one line of a terminal, by spelling out what a terminal would obey.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// PrintableLines is printable for text that may keep its line breaks and tabs.
func PrintableLines(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	for i, line := range lines {
		lines[i] = Printable(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    "))
	}
	return strings.Join(lines, "\n")
}
