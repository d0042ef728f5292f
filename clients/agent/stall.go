package agent

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/pieces"
	"github.com/bobbin-cluster/bobbin/core/pause"
)

// shortestStall outlasts the pauses between the tries of a call.
const shortestStall = 2 * time.Second

// A stallWatch ends its context once a container has been stopped and its results have ceased to move.
// So a kill always ends a container, whether a mount hangs or the server refuses.
type stallWatch struct {
	ctx      context.Context
	stop     context.CancelFunc
	hasMoved atomic.Bool

	mu       sync.Mutex
	upload   string
	farthest int64 // in that upload
}

func (n *node) watchForStall(c *container) *stallWatch {
	w := &stallWatch{}
	w.ctx, w.stop = context.WithCancel(n.ctx)
	go func() {
		for pause.For(w.ctx, max(n.config.StopGrace, shortestStall)) == nil {
			// An absent server could not hear of the container's end, so giving up would gain nothing.
			if !w.hasMoved.Swap(n.server.absent.Load()) && c.stopped.Load() && !n.server.absent.Load() {
				w.stop()
			}
		}
	}()
	return w
}

func (w *stallWatch) moved() { w.hasMoved.Store(true) }

// watchedPiece reads a piece's content. Only bytes that are sent for the first time count as movement.
type watchedPiece struct {
	pieces.Piece
	watch *stallWatch
}

func (p *watchedPiece) Read(into []byte) (int, error) {
	n, err := p.Content.Read(into)
	p.Offset += int64(n)
	w := p.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	if p.Upload != w.upload || p.Offset > w.farthest {
		w.upload, w.farthest = p.Upload, p.Offset
		w.moved()
	}
	return n, err
}
