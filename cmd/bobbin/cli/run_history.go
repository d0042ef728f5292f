package cli

import (
	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/core/ids"
)

// connectToLocalRun returns a nil client if no `run --local` made the application.
func connectToLocalRun(*cobra.Command, ids.App) (c *client.Client, release func(), err error) {
	return nil, nil, nil
}
