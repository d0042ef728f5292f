package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/agent"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/server"
)

func devCommand() *cobra.Command {
	options := server.Options{LoopbackOnly: true}
	var node agent.Config
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a server and one node on this machine",
		Long: `Run a server and one node on this machine, and log the other commands in to it.

Your containers run under your own account. Ctrl-C stops them and brings back the login that
you had before. Without --data, nothing is kept.`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.DataDir == "" {
				if options.DataDir, err = os.MkdirTemp("", "bobbin-dev-"); err != nil {
					return err
				}
				defer os.RemoveAll(options.DataDir)
			}
			node.DataDir = filepath.Join(options.DataDir, "agent")
			return serve(cmd, options, func(ctx context.Context, s *server.Server) error { return runDevNode(ctx, cmd, s, node) })
		},
	}
	addServerFlags(cmd, &options)
	cmd.Flags().Var(countFlag(&node.MilliCores), "vcores", "the cores to share (default: all)")
	cmd.Flags().Var(memoryFlag(&node.MemoryMiB), "memory", "the memory to share (default: detected)")
	return cmd
}

func runDevNode(ctx context.Context, cmd *cobra.Command, s *server.Server, node agent.Config) (err error) {
	node.Server, node.Starter, node.Version = s.URL, s.User, version()
	node.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	if node.Token, err = s.JoinToken(ctx); err != nil {
		return err
	}
	a, err := agent.Start(ctx, node)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.Shutdown()) }()
	restore, err := borrowLogin(client.Config{URL: s.URL, Token: s.AdminToken})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, restore()) }()

	fmt.Fprintf(cmd.OutOrStdout(), `Bobbin is serving at %s, and you are logged in. In another terminal, try:

  bobbin run -n 4 -- sh -c 'echo task $BOBBIN_TASK_INDEX'
  bobbin top

For curl and other clients, the token is in %s. Ctrl-C stops everything.
`, s.URL, s.AdminTokenFile)
	select {
	case <-ctx.Done():
	case <-s.Done():
	case <-a.Done():
		return a.Wait()
	}
	return nil
}

const asideSuffix = ".before-dev"

// replaceLogin saves a login for good, so that no `dev` brings back an earlier one.
func replaceLogin(login client.Config) error {
	path, err := client.LoginPath()
	if err != nil {
		return err
	}
	if err := client.SaveLogin(login); err != nil {
		return err
	}
	return os.RemoveAll(path + asideSuffix)
}

// borrowLogin saves a login until restore is called. The one before it is set
// aside in a file, because its token may exist nowhere else.
func borrowLogin(login client.Config) (restore func() error, err error) {
	path, err := client.LoginPath()
	if err != nil {
		return nil, err
	}
	aside := path + asideSuffix
	// A link never replaces a file, so what a killed `dev` set aside is still kept.
	if err := os.Link(path, aside); err != nil && !errors.Is(err, os.ErrNotExist) && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	return func() error {
		if saved, _ := client.SavedLogin(); saved.Token != login.Token {
			return nil // someone has logged in since
		}
		if err := os.Rename(aside, path); !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return os.Remove(path)
	}, client.SaveLogin(login)
}
