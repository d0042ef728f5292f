package cli

import (
	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
)

func agentCommands() []*cobra.Command { return []*cobra.Command{agentCommand(), superviseCommand()} }

func superviseCommand() *cobra.Command {
	return &cobra.Command{
		Use:    supervisor.Subcommand,
		Short:  "Own a node's processes, for the agent that starts this",
		Hidden: true,
		Args:   takes(),
		RunE:   func(*cobra.Command, []string) error { return supervisor.Serve() },
	}
}
