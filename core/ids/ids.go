// Package ids names applications, attempts and containers in YARN's text form.
//
// An id holds the epoch in which it was made, so it is never given out twice,
// not even after an older backup is restored.
package ids

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/refusal"
)

//go:generate go tool msgp -io=false -tests=false -o msgp.gen.go
//msgp:tuple App Attempt Container

// App identifies an application.
type App struct {
	Epoch int64
	Seq   int64
}

// Attempt identifies one run of an application's master. Numbers start at 1.
type Attempt struct {
	App    App
	Number int
}

// Container identifies a container.
type Container struct {
	Attempt Attempt
	Epoch   int64 // see [App.ContainerEpoch]
	Seq     int64 // from one sequence for the whole cluster
}

// maxContainerEpoch is the most that Hadoop can hold: it keeps the epoch in the top 24 bits of a signed number.
const maxContainerEpoch = 1<<23 - 1

// ContainerEpoch returns the epoch of a container that the application is granted in the cluster's given epoch.
// It is their distance, which wraps around. Seq keeps ids apart in any case, and the epoch matters
// only where a restore has set Seq back.
func (a App) ContainerEpoch(cluster int64) int64 {
	if cluster == a.Epoch {
		return 0
	}
	return (cluster-a.Epoch-1)%maxContainerEpoch + 1
}

// maxText is room for any usual id. They are worded without fmt, which would take a tenth of a busy server's time.
const maxText = 64

func (a App) String() string {
	return string(a.appendTo(append(make([]byte, 0, maxText), "application"...)))
}

func (a App) appendTo(text []byte) []byte {
	return appendPadded(appendPadded(text, "_", a.Epoch, 1), "_", a.Seq, 4)
}

// Compare orders applications by submission.
func (a App) Compare(b App) int {
	return cmp.Or(cmp.Compare(a.Epoch, b.Epoch), cmp.Compare(a.Seq, b.Seq))
}

func (a Attempt) String() string {
	text := a.App.appendTo(append(make([]byte, 0, maxText), "appattempt"...))
	return string(appendPadded(text, "_", int64(a.Number), 6))
}

// App returns the application that the container belongs to.
func (c Container) App() App { return c.Attempt.App }

func (c Container) String() string {
	text := append(make([]byte, 0, maxText), "container"...)
	if c.Epoch != 0 {
		text = appendPadded(text, "_e", c.Epoch, 2)
	}
	text = appendPadded(c.App().appendTo(text), "_", int64(c.Attempt.Number), 2)
	return string(appendPadded(text, "_", c.Seq, 6))
}

// StringIfAny is String, but empty for the zero id.
func (c Container) StringIfAny() string {
	if c == (Container{}) {
		return ""
	}
	return c.String()
}

func appendPadded(text []byte, before string, number int64, width int) []byte {
	text = append(text, before...)
	for bound := int64(10); width > 1; bound, width = bound*10, width-1 {
		if number < bound {
			text = append(text, '0')
		}
	}
	return strconv.AppendInt(text, number, 10)
}

// ParseApp reads an application id.
func ParseApp(text string) (App, error) {
	var n [2]int64
	if rest, ok := strings.CutPrefix(text, "application_"); !ok || !readNumbers(rest, n[:]) {
		return App{}, malformed(text, "an application", "application_1767225600000_0001")
	}
	return App{Epoch: n[0], Seq: n[1]}, nil
}

// ParseAttempt reads an attempt id.
func ParseAttempt(text string) (Attempt, error) {
	var n [3]int64
	if rest, ok := strings.CutPrefix(text, "appattempt_"); !ok || !readNumbers(rest, n[:]) || n[2] > math.MaxInt32 {
		return Attempt{}, malformed(text, "an attempt", "appattempt_1767225600000_0001_000001")
	}
	return Attempt{App: App{Epoch: n[0], Seq: n[1]}, Number: int(n[2])}, nil
}

// ParseContainer reads a container id.
func ParseContainer(text string) (Container, error) {
	var n [5]int64
	fields := n[:]
	rest, ok := strings.CutPrefix(text, "container_e")
	if !ok {
		fields = n[1:]
		rest, ok = strings.CutPrefix(text, "container_")
	}
	if !ok || !readNumbers(rest, fields) || n[3] > math.MaxInt32 {
		return Container{}, malformed(text, "a container", "container_1767225600000_0001_01_000001")
	}
	attempt := Attempt{App: App{Epoch: n[1], Seq: n[2]}, Number: int(n[3])}
	return Container{Attempt: attempt, Epoch: n[0], Seq: n[4]}, nil
}

// readNumbers fills into from text, which must be exactly that many numbers joined by underscores.
func readNumbers(text string, into []int64) bool {
	for i := range into {
		field, rest, more := strings.Cut(text, "_")
		number, err := strconv.ParseUint(field, 10, 63)
		if err != nil || more != (i < len(into)-1) {
			return false
		}
		into[i], text = int64(number), rest
	}
	return true
}

func malformed(text, what, example string) error {
	return refusal.Invalid.New("malformed_id", "%q is not %s id, which looks like %s", text, what, example)
}
