package cluster

import "github.com/bobbin-cluster/bobbin/core/protocol"

// makeFirstAsk follows the grant of a master's container, and reports whether it has asked for anything.
// An ask that the configuration has come to forbid is left to the master, which will hear why.
func (s *State) makeFirstAsk(a *app) bool {
	wish, found := protocol.FirstAsk(&a.submission)
	if !found || a.attempt().Number > 1 {
		return false
	}
	call := protocol.AllocateRequest{Asks: []protocol.Ask{wish}}
	requests, err := s.checkAsks(a, call.Asks)
	if err != nil || s.checkRoomForCall(a, call) != nil {
		return false
	}
	s.applyAsks(a, call.Asks, requests)
	return wish.Count > 0
}
