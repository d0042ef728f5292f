package cluster

import (
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
)

const (
	// History is trimmed this often while it grows, and while it only ages.
	busyTrimInterval = time.Second
	idleTrimInterval = 10 * time.Minute
	// It is also cut to its limits whenever it has grown by this many records, so that no trim holds up a save for long.
	maxUntrimmed = 500
)

// audit records a change that a person made. The server's own changes have no user.
func (s *State) audit(by record.Caller, action, target, detail string) {
	if by.User == "" {
		return
	}
	s.counters.Audit++
	s.changes.batch.Audit = append(s.changes.batch.Audit, record.AuditEntry{
		Seq: s.counters.Audit, At: s.now, User: by.User, Action: action, Target: target, Detail: detail,
	})
	s.trimSoon()
}

// trimSoon notes one more record in history.
func (s *State) trimSoon() {
	if s.untrimmed++; s.untrimmed >= maxUntrimmed && s.changes.batch.Trim == nil {
		s.orderTrim(0)
	}
	if soon := s.now.Add(busyTrimInterval); s.trimTimer.At() > soon {
		s.timers.Set(&s.trimTimer, soon, s.trim)
	}
}

func (s *State) orderTrim(endedBefore record.Time) {
	keep := s.config.History
	s.changes.batch.Trim = &record.Retention{
		EndedBefore: endedBefore, MaxApps: keep.MaxApps, MaxContainers: keep.MaxContainers, MaxAudit: keep.MaxAudit,
	}
	s.untrimmed = 0
}

func (s *State) trim() {
	s.orderTrim(s.now.Add(-s.config.History.MaxAge))
	b := &s.changes.batch
	b.ExpiredReceipts = append(b.ExpiredReceipts, s.receipts.Expire(s.now)...)
	b.RemovedNodes = append(b.RemovedNodes, s.removals.Expire(s.credentials.Tokens, s.now)...)
	s.trimLater()
}

func (s *State) trimLater() { s.timers.Set(&s.trimTimer, s.now.Add(idleTrimInterval), s.trim) }

// Audit records an act that the state knows nothing of.
func (s *State) Audit(by record.Caller, action, target string) { s.audit(by, action, target, "") }
