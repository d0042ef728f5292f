//go:build unix

package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
)

// hostCommands make this machine part of a cluster, or work on a server's database. Windows has none of them.
func hostCommands() []*cobra.Command {
	return []*cobra.Command{
		devCommand(), serverCommand(), agentCommand(), backupCommand(), restoreCommand(), superviseCommand(), testClusterCommand(),
	}
}

func notifyResize(resized chan<- os.Signal) { signal.Notify(resized, syscall.SIGWINCH) }

func superviseCommand() *cobra.Command {
	return &cobra.Command{
		Use:    supervisor.Subcommand,
		Short:  "Own a node's processes, for the agent that starts this",
		Hidden: true,
		Args:   takes(),
		RunE:   func(*cobra.Command, []string) error { return supervisor.Serve() },
	}
}
