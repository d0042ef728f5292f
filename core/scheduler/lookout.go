package scheduler

import (
	"github.com/bobbin-cluster/bobbin/core/record"
)

// lookout is the state of a search that is repeated when something has changed, but not too often.
type lookout struct {
	changed   bool
	notBefore record.Time
	againAt   record.Time // when time alone may change what it finds; 0 if never
}

// begin reports whether the search is due, and if so counts it as made.
func (l *lookout) begin(now record.Time) bool {
	if now < l.notBefore || !l.changed && (l.againAt == 0 || now < l.againAt) {
		return false
	}
	l.changed, l.againAt = false, 0
	return true
}

// next returns when the search is due, or 0.
func (l *lookout) next(now record.Time) record.Time {
	switch {
	case l.changed:
		return max(l.notBefore, now+1)
	case l.againAt != 0:
		return max(l.notBefore, now+1, l.againAt)
	}
	return 0
}

// earlier returns the earlier of two times, of which zero means never.
func earlier(a, b record.Time) record.Time {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
