package cli

import "github.com/spf13/cobra"

// stoppedServerCommands work on a server's data directory, which Windows never has.
func stoppedServerCommands() []*cobra.Command { return nil }
