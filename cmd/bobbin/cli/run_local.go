//go:build unix

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/agent"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/batch/submit"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/server"
	"github.com/bobbin-cluster/bobbin/core/ids"
)

const localNode = "local"

// localRun is a server, and perhaps a node, inside this process.
type localRun struct {
	dir     runDir
	client  *client.Client
	server  *server.Server
	cleanUp []func() // in the order of their making
}

func (l *localRun) onClose(do func()) { l.cleanUp = append(l.cleanUp, do) }

// close ignores errors: the outcome has been told, and the next user of the directory meets any damage.
func (l *localRun) close() {
	for _, do := range slices.Backward(l.cleanUp) {
		do()
	}
}

// orClose returns l, unless there is an error.
func (l *localRun) orClose(err error) (*localRun, error) {
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// startLocalRun starts a cluster of this machine in a new directory.
func startLocalRun(cmd *cobra.Command, limitMemory bool) (*localRun, error) {
	l := &localRun{}
	if err := l.create(cmd); err != nil {
		return l.orClose(err)
	}
	return l.orClose(l.startNode(cmd.Context(), limitMemory))
}

// resumeLocalRun starts an earlier run's cluster again.
func resumeLocalRun(cmd *cobra.Command, dir runDir, limitMemory bool) (*localRun, error) {
	l := &localRun{dir: dir}
	if guest, err := l.reopen(cmd); err != nil || guest {
		return l.orClose(cmp.Or(err, errors.New("that job, or a retry of it, is still running: wait for it or kill it first")))
	}
	return l.orClose(l.startNode(cmd.Context(), limitMemory))
}

// connectToLocalRun returns a nil client if no `run --local` made the application.
func connectToLocalRun(cmd *cobra.Command, id ids.App) (c *client.Client, release func(), err error) {
	dir, kept := findLocalRun(id)
	if !kept {
		return nil, nil, nil
	}
	l := &localRun{dir: dir}
	guest, err := l.reopen(cmd)
	if err == nil && !guest && dir.has(runLoginFile) { // its process was killed, so only a node can settle it
		err = l.startNode(cmd.Context(), false)
	}
	if _, err := l.orClose(err); err != nil {
		return nil, nil, err
	}
	return l.client, l.close, nil
}

func (l *localRun) startServer(ctx context.Context) (err error) {
	l.server, err = server.Start(ctx, server.Options{DataDir: l.dir.path("server"), Listen: "127.0.0.1:0", Version: version()})
	if err != nil {
		return err
	}
	l.onClose(func() { _ = l.server.Close() })
	return l.connect(client.Config{URL: l.server.URL, Token: l.server.AdminToken})
}

func (l *localRun) connect(login client.Config) (err error) {
	if l.client, err = client.New(login); err == nil {
		l.onClose(l.client.Close)
	}
	return err
}

func (l *localRun) startNode(ctx context.Context, limitMemory bool) error {
	abandoned, err := l.killAbandoned(ctx)
	if err != nil {
		return err
	}
	if limitMemory {
		if err := os.WriteFile(l.dir.path(runLimitsFile), nil, 0o600); err != nil {
			return err
		}
	}
	token, err := l.server.JoinToken(ctx)
	if err != nil {
		return err
	}
	if err := l.admitGuests(); err != nil {
		return err
	}
	node, err := agent.Start(ctx, agent.Config{
		DataDir: l.dir.path("agent"), Server: l.server.URL, Token: token, Starter: l.server.User,
		Name: localNode, Address: "127.0.0.1", Version: version(), Ephemeral: true, IgnoreMemory: !l.dir.has(runLimitsFile),
	})
	if err != nil {
		return err
	}
	l.onClose(func() { _ = node.Shutdown() })
	for _, app := range abandoned {
		if _, err := l.client.AwaitSettled(ctx, app.ID, 0); err != nil {
			return err
		}
	}
	return nil
}

// killAbandoned ends the jobs of a process that was killed, which must not start running again by themselves.
func (l *localRun) killAbandoned(ctx context.Context) ([]api.App, error) {
	if !l.dir.has(runLoginFile) {
		return nil, nil
	}
	apps, err := client.Collect(l.client.Apps(ctx, api.ListAppsParams{}), 0)
	for _, app := range apps {
		err = cmp.Or(err, client.Done(l.client.KillApp(ctx, app.ID)))
	}
	return apps, err
}

// checkFit refuses a job that would wait for ever, since no other node will join.
func (l *localRun) checkFit(ctx context.Context, job *batch.Job, verdict api.AskVerdict) error {
	node, err := client.Decode[api.Node](l.client.GetNode(ctx, localNode))
	if err != nil {
		return err
	}
	room, need, what := node.Resources.Amounts(), verdict.Resources.Amounts(), "a task needs"
	room.MemoryMiB -= batch.MasterMemoryMiB
	if most := int64(job.Policy.MaxMemory); most > need.MemoryMiB {
		need.MemoryMiB, what = most, "a task may grow to"
	}
	together := int64(1)
	if job.Ask.Gang {
		together, what = int64(job.Tasks), fmt.Sprintf("each of the gang's %s needs", plural(job.Tasks, "task"))
	}
	switch {
	case submit.Slots(room, need) < together:
		return fmt.Errorf("%s %s, and this machine has %s for tasks: ask for less", what, roughSize(need), roughSize(room))
	case !verdict.FitsSomeNode:
		return errors.New("this machine does not meet the job's --label, --partition or --strict: leave them out with --local")
	case together > 1 && len(job.Ask.Placement.Tags) > 0:
		return errors.New("a gang with --max-per-node needs several nodes: leave it out with --local")
	}
	return nil
}
