package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/core/ids"
)

func needsUnix(what string) error {
	return fmt.Errorf("%s needs Linux or macOS: on Windows, use `bobbin login` to reach a cluster, or run the Linux program in WSL", what)
}

// hostCommands are here only to say why they are not.
func hostCommands() (commands []*cobra.Command) {
	for _, name := range []string{"dev", "server", "agent", "backup", "restore", "test-cluster"} {
		commands = append(commands, &cobra.Command{
			Use: name, Hidden: true, DisableFlagParsing: true,
			RunE: func(cmd *cobra.Command, _ []string) error { return needsUnix("`" + cmd.CommandPath() + "`") },
		})
	}
	return commands
}

// notifyResize does nothing, so the screen follows its window at the next update.
func notifyResize(chan<- os.Signal) {}

// A localRun never starts on Windows, so there is none to find either.
type localRun struct{ client *client.Client }

var errLocal = needsUnix("--local")

func startLocalRun(*cobra.Command, bool) (*localRun, error)          { return nil, errLocal }
func resumeLocalRun(*cobra.Command, runDir, bool) (*localRun, error) { return nil, errLocal }

func connectToLocalRun(*cobra.Command, ids.App) (*client.Client, func(), error) { return nil, nil, nil }

func (*localRun) close()                                                     {}
func (*localRun) remember(api.AppID) error                                   { return errLocal }
func (*localRun) checkFit(context.Context, *batch.Job, api.AskVerdict) error { return errLocal }
