package service

import (
	"cmp"
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/engine"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/output"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
)

// maxHoldWait is how long a push waits for a slow follower, while its node's other output waits too.
const maxHoldWait = 100 * time.Millisecond

// Logs keeps what containers write. A read calls open for its reply once nothing is left to refuse.
type Logs interface {
	// Push stores checked chunks, and returns the durable position of each one's log. It waits for followers until ctx is done.
	Push(ctx context.Context, chunks []output.Chunk) ([]output.Position, error)
	SendOutput(ctx context.Context, app ids.App, options output.StreamOptions, open func() output.Reply) error
	ListLogs(ctx context.Context, id ids.Container) ([]output.Log, error)
	SendLog(ctx context.Context, id ids.Container, options output.LogOptions, open func() output.Reply) error
	// Missing returns how much of a settled application's stdout and stderr cannot be read.
	Missing(app *record.App) (int64, error)
}

// PushedChunk is a chunk whose container has yet to be looked up.
type PushedChunk struct {
	output.Chunk
	ID     ids.Container
	Stored output.Position // of its log, after the push
}

// PushOutput stores what a node's containers have written, and fills in each chunk's Stored. A refused push changes nothing.
func (s *Service) PushOutput(ctx context.Context, by *Caller, name string, pushed []PushedChunk) error {
	node, err := by.asNode("pushOutput", name)
	named := make([]ids.Container, len(pushed))
	for i := range pushed {
		named[i], err = pushed[i].ID, cmp.Or(err, pushed[i].Check())
	}
	if err != nil {
		return err
	}
	held, err := s.heldAmong(ctx, node, named)
	if err != nil {
		return err
	}
	var chunks []output.Chunk
	for i := range pushed {
		if pushed[i].Container = held[pushed[i].ID]; pushed[i].Container != nil {
			chunks = append(chunks, pushed[i].Chunk)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, maxHoldWait)
	defer cancel()
	positions, err := s.Logs.Push(ctx, chunks)
	if err != nil {
		return err
	}
	for i := range pushed {
		if pushed[i].Stored = (output.Position{IsClosed: true}); pushed[i].Container != nil {
			pushed[i].Stored, positions = positions[0], positions[1:]
		}
	}
	return nil
}

// heldAmong returns those of the containers that the node holds.
func (s *Service) heldAmong(ctx context.Context, node protocol.NodeSession, named []ids.Container) (map[ids.Container]*record.Container, error) {
	orders, err := engine.Call(ctx, s.Engine, func(state *cluster.State) (map[ids.Container]protocol.StartOrder, error) {
		return state.Held(node, named)
	})
	held := make(map[ids.Container]*record.Container, len(orders))
	for id, order := range orders {
		held[id] = &record.Container{ID: id, Task: order.Task, IsMaster: order.IsMaster}
		if order.Stopping {
			held[id].Stopping = record.ReasonStopped
		}
	}
	return held, err
}

// GetOutput sends the stdout and stderr of an application's containers. It fills in options.ByOwner.
func (s *Service) GetOutput(ctx context.Context, by *Caller, id ids.App, options output.StreamOptions, open func() output.Reply) error {
	app, err := s.privateApp(ctx, by, "getOutput", id)
	if err != nil {
		return err
	}
	options.ByOwner = by.User == app.User
	return s.Logs.SendOutput(ctx, id, options, open)
}

// ListLogs lists a container's logs that have any content.
func (s *Service) ListLogs(ctx context.Context, by *Caller, id ids.Container) ([]output.Log, error) {
	if _, err := s.privateApp(ctx, by, "listLogs", id.App()); err != nil {
		return nil, err
	}
	return s.Logs.ListLogs(ctx, id)
}

// GetLog sends or follows one log.
func (s *Service) GetLog(ctx context.Context, by *Caller, id ids.Container, options output.LogOptions, open func() output.Reply) error {
	if _, err := s.privateApp(ctx, by, "getLog", id.App()); err != nil {
		return err
	}
	return s.Logs.SendLog(ctx, id, options, open)
}
