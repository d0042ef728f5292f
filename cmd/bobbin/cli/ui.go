package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

func uiCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ui",
		Short: "Print a link that signs a browser in to the web interface",
		Long: `Print a link that signs a browser in to the web interface.

The link works once, within five minutes. Whoever opens it gets your rights on the pages.`,
		Example: `  bobbin ui
  xdg-open "$(bobbin ui)"`,
		Args: takes(),
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			link, err := signInLink(cmd.Context(), c)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), link)
			return err
		}),
	}
}

func signInLink(ctx context.Context, c *client.Client) (string, error) {
	link, err := client.Decode[api.SignInLink](c.CreateSignInLink(ctx))
	return c.CurrentURL() + printableLines(link.Path), err
}
