package logs

import (
	"math"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/core/pause"
	"github.com/bobbin-cluster/bobbin/core/record"
)

// news is the part of a journal that never waits for the disk: what the engine has reported,
// and how far the followers have read.
type news struct {
	mu      sync.Mutex
	changed pause.Signal // there is something new to read
	eased   pause.Signal // held output may be able to move

	completions                  []completion
	isEnded, isKilled, isSettled bool
	produced                     int64 // the stream's length by the nodes' count, once it is settled

	isAttached bool
	followers  map[*Stream]progress
	// A follower that is not connected keeps its place for a while, since it may be on its way.
	absentAt    int64
	absentUntil time.Time
}

// progress is how much a follower has been sent, and when it last took anything. One that
// has had everything takes a sign of life every [KeepAlive].
type progress struct {
	sent int64
	at   time.Time
}

func (n *news) containerCompleted(c *record.Container) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.completions = append(n.completions, completionOf(c))
	n.changed.Raise()
}

// appChanged never goes back, so it does not matter in which order history and the engine speak.
func (n *news) appChanged(app *record.App) {
	if !app.State.Ended() {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.isEnded = true
	n.isKilled = n.isKilled || app.State == record.AppKilled
	n.isSettled, n.produced = n.isSettled || app.Settled, max(n.produced, app.Produced.OutputBytes)
	n.changed.Raise()
	n.eased.Raise()
}

func (n *news) take() (completions []completion, isSettled bool, produced int64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	completions, n.completions = n.completions, nil
	return completions, n.isSettled, n.produced
}

func (n *news) announce() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.changed.Raise()
}

// watch returns a channel that is closed at the next change, and whether the application has
// ended but not yet settled.
func (n *news) watch() (changed <-chan struct{}, isSettling bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.changed.Next(), n.isEnded && !n.isSettled
}

// expectFollower holds output back for a follower that has yet to say where it is.
func (n *news) expectFollower(until time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.isAttached, n.absentUntil = true, until
}

func (n *news) followerArrived(follower *Stream, at int64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.followers[follower], n.absentUntil = progress{at, time.Now()}, time.Time{}
	n.eased.Raise()
}

func (n *news) followerMoved(follower *Stream, to int64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.followers[follower] = progress{to, time.Now()}
	n.eased.Raise()
}

func (n *news) followerLeft(follower *Stream, patience time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	now, last := time.Now(), n.followers[follower]
	delete(n.followers, follower)
	if now.Sub(last.at) >= patience {
		return // it has been waited for already
	}
	if now.After(n.absentUntil) || last.sent < n.absentAt {
		n.absentAt = last.sent
	}
	n.absentUntil = now.Add(patience)
}

// nobody is the place of the slowest follower when output waits for none.
const nobody = math.MaxInt64

// slowest returns how much of the stream every follower that output waits for has been sent,
// and a channel that is closed when that may have changed. One that has stopped reading counts as away.
func (n *news) slowest(patience time.Duration) (sent int64, eased <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	sent = nobody
	if !n.isAttached || n.isKilled {
		return sent, nil
	}
	if time.Now().Before(n.absentUntil) {
		sent = n.absentAt
	}
	for _, follower := range n.followers {
		if time.Since(follower.at) < patience {
			sent = min(sent, follower.sent)
		}
	}
	return sent, n.eased.Next()
}
