package cli

import "github.com/spf13/cobra"

func backupCommands() []*cobra.Command { return []*cobra.Command{backupCommand(), restoreCommand()} }
