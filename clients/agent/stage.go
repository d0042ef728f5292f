package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/collect"
	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

// viewName is where a view of the launch's directory lies in the container's own.
const viewName = "view"

func needsStaging(launch api.Launch) bool {
	return len(launch.Files) > 0 || wantsView(launch) || launch.Image != nil
}

func wantsView(launch api.Launch) bool { return launch.ViewOfDir && launch.Dir != "" }

// stage fills the container's directory, and returns the task with what it takes to tell its own files from these.
func (n *node) stage(ctx context.Context, order api.StartOrder, dirs workspace.Dirs, task supervisor.Task) (supervisor.Task, error) {
	launch, owner := order.Launch, task.Command.Account
	err := n.stageFiles(ctx, order, dirs, owner)
	if err == nil && wantsView(launch) {
		err = n.stageView(ctx, launch, dirs, &task)
	}
	if err == nil && launch.Image != nil {
		err = n.stageImage(ctx, order, dirs, &task)
	}
	if err == nil && launch.KeepNewFiles {
		task.Collect.Given = collect.TakeSnapshot(dirs.Own)
	}
	return task, err
}

func (n *node) stageView(ctx context.Context, launch api.Launch, dirs workspace.Dirs, task *supervisor.Task) error {
	var view *collect.View
	err := n.viewing.take(ctx, func() (err error) {
		view, err = n.errands.NewView(ctx, task.Command.Account, filepath.Join(dirs.Own, viewName), launch.Dir)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot make a private view of %.200q: %w", launch.Dir, err)
	}
	if view != nil { // else it starts in its own directory, as any container would
		task.Command.View, task.Collect.View, task.Collect.PutBack = view, view, launch.LeaveResults
	}
	return nil
}

func (n *node) stageFiles(ctx context.Context, order api.StartOrder, dirs workspace.Dirs, owner account.Account) error {
	fetch := func(ctx context.Context, hash string) (io.ReadCloser, error) {
		return client.Stream(n.server.bulk.DownloadFile(ctx, hash, &api.DownloadFileParams{Container: &order.ID}))
	}
	put := func(file api.File, into workspace.Dirs) error {
		content, err := persist(ctx, func() (*os.File, error) { return n.cache.Open(ctx, order.User, file.Sha256, fetch) })
		if err != nil {
			return fmt.Errorf("cannot fetch it: %w", err)
		}
		defer content.Close()
		return n.staging.take(ctx, func() error { return into.Stage(ctx, owner, file, content, n.config.UnpackMiB*contain.MiB) })
	}
	for _, file := range order.Launch.Files {
		var err error
		if file.Shared {
			err = n.shared.Link(ctx, dirs, owner, order.User, file, put)
		} else {
			err = put(file, dirs)
		}
		if err != nil {
			return fmt.Errorf("cannot put %.200q in place: %w", file.Path, err)
		}
	}
	return nil
}
