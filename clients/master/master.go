// Package master is a library for writing an application's master.
//
// It sends the heartbeats, repeats what went unanswered, drops repeated events, and renews
// its token. A master states what it wants, ranges over [Master.Events], and finishes:
//
//	m, err := master.FromEnvironment(ctx)
//	m.Ask(api.Ask{ID: "workers", Count: 4, Resources: size, Launch: &launch})
//	for event := range m.Events() {
//		switch event := event.(type) {
//		case api.Completion:
//			...
//			return m.Finish(ctx, api.Finish{FinalStatus: api.FinishFinalStatusSUCCEEDED})
//		}
//	}
//	return m.Err()
package master

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

// ErrShutdown means that the server has ended this attempt, so the master must exit.
var ErrShutdown = errors.New("the attempt is over")

// Options are the optional parts of a registration.
type Options struct {
	// TrackingURL is the master's own web page.
	TrackingURL string
	// TokenFile is where a renewed token is written.
	TokenFile string
}

// Master is one attempt's connection to the server. It is safe for concurrent use,
// but only one goroutine at a time may range over its events.
type Master struct {
	client  *client.Client
	options Options
	stop    context.CancelFunc
	pumping sync.WaitGroup
	seq     api.Sequence // only the pump uses it

	changed  signal // the outbox has something new
	arrived  signal // the inbox has something new
	caughtUp signal // every event has been handled

	mu           sync.Mutex
	registration api.MasterRegistered
	headroom     api.Total
	outbox       outbox
	inbox        inbox
}

// FromEnvironment registers a master that an agent has started.
func FromEnvironment(ctx context.Context) (*Master, error) {
	options := Options{TokenFile: os.Getenv("BOBBIN_MASTER_TOKEN_FILE")}
	if options.TokenFile == "" {
		return nil, errors.New("BOBBIN_MASTER_TOKEN_FILE is not set: this program is a master, so submit it as one")
	}
	token, err := client.ReadToken(options.TokenFile)
	if err != nil {
		return nil, err
	}
	c, err := client.New(client.Config{URL: os.Getenv("BOBBIN_URL"), Token: token, CAFile: os.Getenv("BOBBIN_CA_FILE")})
	if err != nil {
		return nil, err
	}
	return Register(ctx, c, options)
}

// Register registers the master whose token c carries, and keeps it alive until ctx ends or
// it finishes. It waits for as long as the server is away.
func Register(ctx context.Context, c *client.Client, options Options) (*Master, error) {
	m := &Master{
		client: c, options: options,
		changed: newSignal(), arrived: newSignal(), caughtUp: newSignal(),
		outbox: newOutbox(),
	}
	if err := m.register(ctx); err != nil {
		return nil, err
	}
	ctx, m.stop = context.WithCancel(ctx)
	m.pumping.Go(func() { m.end(m.pump(ctx)) })
	return m, nil
}

func (m *Master) register(ctx context.Context) error {
	registration, err := client.Retry(ctx, client.Forever, func() (api.MasterRegistered, error) {
		return client.Decode[api.MasterRegistered](m.client.RegisterMaster(ctx, api.MasterRegistration{TrackingURL: m.options.TrackingURL}))
	})
	if err != nil {
		return fmt.Errorf("registering the master: %w", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.registration = registration
	return nil
}

// Registration returns what the server said at registration. After an earlier
// attempt, its tasks and containers say where to carry on.
func (m *Master) Registration() api.MasterRegistered {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.registration
}

// Headroom returns how much more the application could be granted, as of the last reply.
func (m *Master) Headroom() api.Total {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.headroom
}

// Client returns the client that carries the master's token, for files, results and single containers.
func (m *Master) Client() *client.Client { return m.client }

// Finish ends the application with a verdict, and stops the containers that remain.
func (m *Master) Finish(ctx context.Context, verdict api.Finish) error {
	m.Close()
	return client.Repeat(ctx, client.Forever, func() error { return client.Done(m.client.FinishMaster(ctx, verdict)) })
}

// Close stops the heartbeats without a verdict, which in time fails the attempt.
func (m *Master) Close() {
	m.stop()
	m.pumping.Wait()
}

// signal wakes one waiter, now or when it next waits.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
