// Package protocol is what masters and nodes say to the cluster and hear from it,
// with the checks that need none of the cluster's state.
package protocol

// A Poll is the part of an allocate or heartbeat call that is common to both.
type Poll struct {
	Seq int64 // zero if the caller does not number its calls
	Ack int64
}

// OlderThan reports whether a later call has already been applied.
func (p Poll) OlderThan(seq int64) bool { return p.Seq != 0 && p.Seq < seq }
