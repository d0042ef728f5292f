package agent

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

// stage puts a launch's files into the container's directory.
func (n *node) stage(ctx context.Context, order api.StartOrder, dirs workspace.Dirs, owner account.Account) error {
	fetch := func(ctx context.Context, hash string) (io.ReadCloser, error) {
		return client.Stream(n.server.bulk.DownloadFile(ctx, hash, &api.DownloadFileParams{Container: &order.ID}))
	}
	for _, file := range order.Launch.Files {
		content, err := persist(ctx, func() (*os.File, error) { return n.cache.Open(ctx, order.User, file.Sha256, fetch) })
		if err != nil {
			return fmt.Errorf("cannot fetch %.200q: %w", file.Path, err)
		}
		err = inTurn(ctx, n.staging, func() error { return dirs.Stage(ctx, owner, file, content, n.config.UnpackMiB*contain.MiB) })
		_ = content.Close() // it was only read
		if err != nil {
			return fmt.Errorf("cannot put %.200q in place: %w", file.Path, err)
		}
	}
	return nil
}
