package cluster

import (
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// HurryGate makes the recovery gate wait no longer than limit, whatever the configuration says.
func (s *State) HurryGate(limit time.Duration) {
	if s.gate.limit = limit; !s.gate.open {
		s.shutGate()
	}
}

// NoteServerChange puts a change to the set of servers, which the state knows nothing of, in the audit log.
func (s *State) NoteServerChange(by record.Caller, verb, server string) {
	s.audit(by, "server."+verb, server, "")
}
