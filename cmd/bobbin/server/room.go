package server

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/core/disk"
)

const roomCheck = time.Second

func (r *replicated) hasRoom() bool { return disk.CheckRoom(r.DataDir, 0) == nil }

// yieldWhenFull hands the leadership to a server with room on its disk if this one has none, since
// it would refuse every upload for the whole cluster. It returns when the term ends.
func (r *replicated) yieldWhenFull(term context.Context) {
	for ticks := time.Tick(roomCheck); ; {
		select {
		case <-ticks:
		case <-term.Done():
			return
		}
		if r.hasRoom() {
			continue
		}
		for _, other := range r.node.Survey() {
			if !other.Leader && other.Status != nil && other.Status.HasRoom && r.node.HandOver(other.ID, func() error { return nil }) == nil {
				r.Log.Warn("handed over the leadership, because this server's disk is nearly full", "to", other.ID)
				return
			}
		}
	}
}
