// Package bobbintest starts a throw-away cluster inside a Go test, so that a master can be tried against faults.
//
//	c := bobbintest.New(t)
//	c.AddPretendNode(api.NodeRegistration{})
//	m := c.NewMaster()
//	go run(m)
//	c.Preempt(c.AwaitRunning(m.Registration().AppID, 1)[0].ID)
//
// It needs no bobbin executable, even for real nodes. Methods fail the test, so call them from its goroutine.
package bobbintest

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/errand"
	"github.com/bobbin-cluster/bobbin/clients/agent/spawn"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/clients/master"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/throwaway"
)

const (
	program      = "bobbin"
	patience     = time.Minute
	pollInterval = 5 * time.Millisecond
)

// A real node needs the bobbin program, for its supervisor and for <BOBBIN>. Under that name, the test binary is it.
func init() {
	spawn.RunIfLauncher()
	errand.RunIfWorker()
	if filepath.Base(os.Args[0]) == program {
		os.Exit(cli.Main(os.Args[1:]))
	}
}

// Cluster is a server on loopback, which ends with the test.
type Cluster struct {
	URL string
	// Admin has an administrator's token. What it submits runs under the test's own account.
	Admin *client.Client

	t       testing.TB
	cluster *throwaway.Cluster
}

// New starts a cluster with no nodes. Any further arguments are the lines of its configuration file.
func New(t testing.TB, config ...string) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	self, err := os.Executable()
	c.check(err)
	executable := filepath.Join(t.TempDir(), program)
	c.check(os.Symlink(self, executable))
	c.cluster, err = throwaway.Start(t.Context(), strings.Join(config, "\n"), executable)
	c.check(err)
	t.Cleanup(func() { c.check(c.cluster.Close()) })
	c.URL = c.cluster.URL
	c.Admin = c.Client(c.cluster.AdminToken)
	return c
}

func (c *Cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal("bobbintest:", err)
	}
}

// Client returns a client with another token, such as a master's.
func (c *Cluster) Client(token string) *client.Client {
	c.t.Helper()
	made, err := client.New(client.Config{URL: c.URL, Token: token})
	c.check(err)
	c.t.Cleanup(made.Close)
	return made
}

// AddPretendNode adds a node that runs nothing, and returns its name. It acts out `true`, `false` and `sleep SECONDS`,
// and any other command runs until [Cluster.Exit] or a stop. A node has 4 vcores and 8 GiB unless it states others.
func (c *Cluster) AddPretendNode(node api.NodeRegistration) string {
	c.t.Helper()
	name, err := c.cluster.AddNode(c.t.Context(), node, false)
	c.check(err)
	return name
}

// AddRealNode adds a node that runs commands on this machine, and returns its name.
func (c *Cluster) AddRealNode(node api.NodeRegistration) string {
	c.t.Helper()
	name, err := c.cluster.AddNode(c.t.Context(), node, true)
	c.check(err)
	return name
}

// Submit submits an application. A managed master needs a real node.
func (c *Cluster) Submit(submission api.Submission) api.Submitted {
	c.t.Helper()
	submitted, err := client.Decode[api.Submitted](c.Admin.SubmitApp(c.t.Context(), nil, submission))
	c.check(err)
	return submitted
}

// NewMaster submits an unmanaged application and registers as its master.
func (c *Cluster) NewMaster() *master.Master {
	c.t.Helper()
	m, err := master.Register(c.t.Context(), c.Client(c.Submit(api.Submission{Name: "test"}).MasterToken), master.Options{})
	c.check(err)
	c.t.Cleanup(m.Close)
	return m
}

// LoseNode takes a node out of the cluster at once, with all its containers.
func (c *Cluster) LoseNode(name string) {
	c.t.Helper()
	c.check(c.cluster.LoseNode(c.t.Context(), name))
}

// Preempt takes a container away at once.
func (c *Cluster) Preempt(id api.ContainerID) {
	c.t.Helper()
	c.check(client.Done(c.Admin.PreemptContainer(c.t.Context(), id)))
}

// Exit ends a container on a pretend node, as if its command had exited. It returns once the server knows.
func (c *Cluster) Exit(id api.ContainerID, code int) {
	c.t.Helper()
	c.check(c.cluster.Exit(id, code))
	c.await("the end of "+id, func() bool {
		container, err := client.Decode[api.Container](c.Admin.GetContainer(c.t.Context(), id))
		c.check(err)
		return container.State == api.ContainerStateCOMPLETED
	})
}

// AwaitRunning waits until at least n of an application's containers are running, and returns
// them, oldest first. It leaves out the master's, and any that is being stopped.
func (c *Cluster) AwaitRunning(app api.AppID, n int) (running []api.Container) {
	c.t.Helper()
	c.await("running containers of "+app, func() bool {
		running = nil
		for container, err := range c.Admin.Containers(c.t.Context(), app, api.ListContainersParams{State: new(api.ContainerStateRUNNING)}) {
			if c.check(err); !container.Master && !container.Stopping {
				running = append(running, container)
			}
		}
		return len(running) >= n
	})
	return running
}

// AwaitSettled returns an application once it has ended and its processes are gone.
func (c *Cluster) AwaitSettled(app api.AppID) api.App {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	settled, err := c.Admin.AwaitSettled(ctx, app, 0)
	if err != nil {
		c.t.Fatalf("bobbintest: %s has not settled: %v", app, err)
	}
	return settled
}

func (c *Cluster) await(what string, met func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); !met(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			c.t.Fatalf("bobbintest: waited %v for %s", patience, what)
		}
	}
}
