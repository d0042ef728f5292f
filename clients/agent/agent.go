// Package agent runs containers on one machine for a Bobbin server.
package agent

import (
	"context"
	"errors"
)

// Agent is a running node agent.
type Agent struct {
	done chan struct{}
	err  error
}

// Start returns once the node is registered. The context bounds only the start.
func Start(context.Context, Config) (*Agent, error) { return nil, errors.ErrUnsupported }

// Done is closed when the agent has ended.
func (a *Agent) Done() <-chan struct{} { return a.done }

// Wait blocks until the agent has ended, and returns the cause unless it was told to end.
func (a *Agent) Wait() error {
	<-a.done
	return a.err
}

// Close ends the agent and leaves running containers for the next one to find.
func (a *Agent) Close() error { return a.Wait() }

// Shutdown stops every container and the supervisor, and tells the server that the node is leaving.
func (a *Agent) Shutdown() error { return a.Wait() }
