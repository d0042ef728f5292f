// Package agent runs containers on one machine for a Bobbin server.
//
// The agent talks to the server and prepares and clears containers' directories. The processes
// belong to a supervisor, which it starts and which outlives it.
package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/layers"
	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
	"github.com/bobbin-cluster/bobbin/clients/api"
)

// What the agent keeps in its data directory.
const (
	lockFile     = "agent.lock"
	identityFile = "node.json"
	uidsFile     = "uids.json"
	workDir      = "work"
	cacheDir     = "cache"
)

// Agent is a running node agent.
type Agent struct {
	registration api.NodeRegistration
	layers       *layers.Cache
	ending       chan ending
	done         chan struct{}
	err          error
	left         int
}

// ending is what becomes of the containers when the agent ends.
type ending int

const (
	leaveContainers ending = iota
	stopContainers
)

// Start returns once the node is registered. The context bounds only the start, which
// waits for a server that cannot be reached.
func Start(ctx context.Context, config Config) (*Agent, error) {
	if err := config.complete(); err != nil {
		return nil, err
	}
	lock, err := lockDataDir(&config.DataDir)
	if err != nil {
		return nil, err
	}
	n := newNode(config)
	if err := n.open(ctx); err != nil {
		n.close(leaveContainers)
		return nil, errors.Join(err, lock.Close())
	}
	a := &Agent{registration: n.server.registration, layers: n.images.layers, ending: make(chan ending), done: make(chan struct{})}
	a.registration.Secret = ""
	go func() {
		defer close(a.done)
		defer lock.Close()
		a.err = n.run(a.ending)
		a.left = len(n.containers)
	}()
	return a, nil
}

// lockDataDir makes the directory, and resolves the links in its path.
func lockDataDir(dir *string) (lock *flock.Flock, err error) {
	// Containers' accounts pass through it to their own directories.
	if err = os.MkdirAll(*dir, 0o711); err == nil {
		*dir, err = filepath.EvalSymlinks(*dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the data directory: %w", err)
	}
	if err := checkUnused(*dir); err != nil {
		return nil, err
	}
	lock = flock.New(filepath.Join(*dir, lockFile))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot use the data directory: %w", err)
	case !locked:
		return nil, fmt.Errorf("the data directory %s is in use by another agent: stop that one, or choose another directory", *dir)
	}
	if err := checkNotCopied(*dir); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// checkUnused keeps a new node from taking someone's files for its own, which it would clear away.
func checkUnused(dir string) error {
	if _, err := os.Lstat(filepath.Join(dir, lockFile)); err == nil {
		return nil
	}
	for _, name := range []string{workDir, cacheDir, layersDir, supervisor.JournalFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s already has a %q that no agent made: give the agent a data directory of its own", dir, name)
		}
	}
	return nil
}

func (n *node) open(ctx context.Context) (err error) {
	c := &n.config
	n.accounts, err = account.Open(account.Policy{
		Log: c.Log, Starter: c.Starter, Alone: c.Ephemeral, Share: c.ShareAccount, Spare: c.UIDs, File: filepath.Join(c.DataDir, uidsFile),
	})
	if err != nil {
		return err
	}
	registration, err := c.describe(ctx)
	if err != nil {
		return err
	}
	if n.server, err = openServer(c, registration); err != nil {
		return err
	}
	if n.cache, err = workspace.OpenCache(filepath.Join(c.DataDir, cacheDir), c.CacheMiB*contain.MiB); err != nil {
		return err
	}
	if err := n.connect(ctx); err != nil {
		return err
	}
	if n.link.WhyNot != "" && !c.Ephemeral {
		c.Log.Warn("without cgroups, containment is best effort", "cause", n.link.WhyNot)
	}
	if err := n.openImages(ctx); err != nil {
		return err
	}
	n.openCards()
	n.server.registration.OnlyUser, n.server.registration.Containment = n.accounts.OnlyUser(), n.link.Containment
	n.health.check(ctx)
	registered, err := n.server.register(ctx)
	if err != nil {
		return err
	}
	n.server.saveToken()
	registered.Cursor = max(registered.Cursor, n.link.Cursor)
	n.beats.Registered(registered)
	for _, l := range n.links() { // with the containers that they had when the agent began
		n.adoptFrom(l)
	}
	return nil
}

// Node returns the node as it was registered.
func (a *Agent) Node() api.NodeRegistration { return a.registration }

// Done is closed when the agent has ended.
func (a *Agent) Done() <-chan struct{} { return a.done }

// Wait blocks until the agent has ended, and returns the cause unless it was told to end.
func (a *Agent) Wait() error {
	<-a.done
	return a.err
}

// Left returns how many containers an ended agent has left to the next.
func (a *Agent) Left() int { return a.left }

// Close ends the agent and leaves running containers for the next one to find.
// If there are none, or the node is ephemeral, the supervisor ends too.
func (a *Agent) Close() error { return a.end(leaveContainers) }

// Shutdown stops every container and the supervisor, and tells the server that the node is leaving.
func (a *Agent) Shutdown() error { return a.end(stopContainers) }

func (a *Agent) end(how ending) error {
	select {
	case a.ending <- how:
	case <-a.done:
	}
	return a.Wait()
}
