package agent

import "sync"

const (
	largestPush, smallestPush = 8 << 20, 2 << 10
	// growAfter is how many full calls in a row must get through before a larger one is tried.
	growAfter = 16
)

// pushLimit finds the largest call that gets through to the server: it halves after a failure,
// and doubles after a run of successes. The zero value is at its largest.
type pushLimit struct {
	mu       sync.Mutex
	halvings int
	streak   int
}

func (l *pushLimit) bytes() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return largestPush >> l.halvings
}

func (l *pushLimit) passed(wasFull bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if wasFull && l.halvings > 0 {
		if l.streak++; l.streak == growAfter {
			l.halvings, l.streak = l.halvings-1, 0
		}
	}
}

// failed makes the limit less than a size, as far as it can be.
func (l *pushLimit) failed(size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.streak = 0; largestPush>>l.halvings >= max(size, smallestPush+1); {
		l.halvings++
	}
}
