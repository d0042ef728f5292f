// Package words writes counts, sizes, lengths of time and advice for people, in the same way in every layer.
package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bobbin-cluster/bobbin/core/resource"
)

const day = 24 * time.Hour

// Count writes "1 node" or "2 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Duration writes a duration in at most two units.
func Duration(d time.Duration) string {
	switch seconds := int(max(d, 0).Seconds()); {
	case seconds < 10:
		return fmt.Sprintf("%.1fs", max(d, 0).Seconds())
	case d < time.Minute:
		return fmt.Sprintf("%ds", seconds)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
	}
}

// Seconds is Duration for a number of seconds, which shows as a century if it is more.
func Seconds(seconds float64) string {
	const century = 36_500 * day
	return Duration(time.Duration(min(seconds, century.Seconds()) * float64(time.Second)))
}

// Memory writes mebibytes to one decimal of the largest unit that they reach.
func Memory(mib int64) string {
	size, units := float64(mib), []string{"Mi", "Gi", "Ti"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return strconv.FormatFloat(math.Round(size*10)/10, 'f', -1, 64) + units[0]
}

// Size writes resources as "4Gi, 2 vcores, 1 gpu", or nothing if all are zero.
func Size(a resource.Amounts) string {
	if a.IsZero() {
		return ""
	}
	text := Memory(a.MemoryMiB) + ", " + resource.FormatCount(a.MilliCores) + " " + resource.Vcores
	if a.MilliCores == resource.Unit {
		text = strings.TrimSuffix(text, "s")
	}
	for _, name := range a.CustomNames() {
		text += ", " + resource.FormatCount(a.Custom[name]) + " " + name
	}
	return text
}

// FirstLine returns the first line that is not blank.
func FirstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(line)
}

// Shorten cuts a text after so many characters, and shows that it has.
func Shorten(text string, most int) string {
	if utf8.RuneCountInString(text) > most {
		return fmt.Sprintf("%.*s…", most, text)
	}
	return text
}
