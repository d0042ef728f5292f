package cli

import "github.com/spf13/cobra"

func jobCommands() []*cobra.Command {
	return []*cobra.Command{runCommand(), retryCommand(), logsCommand(), fetchCommand(), batchMasterCommand()}
}
