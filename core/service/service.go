// Package service is all that can be asked of a server. Each operation of the contract is a method of the same name, which
// checks the caller's role and rights, joins the live state with history, and leaves out what the caller may not see.
//
// The state answers only after a save, so an application that it does not have is in history by then.
package service

import (
	"context"
	"log/slog"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/engine"
)

// Service is safe for concurrent use. Its fields are set once, before the first call, and are not for handlers.
type Service struct {
	Engine  *engine.Engine // nil on a server that does not lead, which answers only for its own process
	Logs    Logs
	Files   Files
	Backups Backups
	Servers Servers
	// AccessChanged is called once a token is revoked or a key rotated.
	AccessChanged func()
	Log           *slog.Logger

	inFlight   ledger
	listeners  listeners
	probes     singleflight.Group
	previewing sync.Mutex // a preview is as large as the state, so there is one at a time

	waitingStreams sync.Map // of a stream's id to its *waitingStream
}

// call runs a command on the state, if the caller may do the operation.
func call[T any](ctx context.Context, s *Service, by *Caller, operation string, command func(*cluster.State) (T, error)) (none T, _ error) {
	if err := by.may(operation); err != nil {
		return none, err
	}
	return engine.Call(ctx, s.Engine, command)
}

// read is call for a look that the state never refuses.
func read[T any](ctx context.Context, s *Service, by *Caller, operation string, look func(*cluster.State) T) (T, error) {
	return call(ctx, s, by, operation, func(state *cluster.State) (T, error) { return look(state), nil })
}

// do is call for a command with no result.
func (s *Service) do(ctx context.Context, by *Caller, operation string, command func(*cluster.State) error) error {
	if err := by.may(operation); err != nil {
		return err
	}
	return s.Engine.Do(ctx, command)
}

// audit puts in the audit log an act that the state knows nothing of.
func (s *Service) audit(ctx context.Context, by *Caller, action, target string) error {
	return s.Engine.Do(ctx, func(state *cluster.State) error {
		state.Audit(by.person(), action, target)
		return nil
	})
}
