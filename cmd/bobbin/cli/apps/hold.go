package apps

import (
	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/command"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/render"
)

func setHeldCommand(name, short string, held bool) *cobra.Command {
	return render.WithJSON(&cobra.Command{
		Use:               name + " APP...",
		Short:             short,
		Example:           "  bobbin " + name + " last",
		Args:              command.TakesSome("APP"),
		ValidArgsFunction: command.CompleteLiveApps,
		RunE: command.WithEachApp(func(cmd *cobra.Command, c *client.Client, id api.AppID) error {
			app, err := command.FirstCall(cmd.Context(), func() (api.App, error) {
				return client.Decode[api.App](c.UpdateApp(cmd.Context(), id, api.AppUpdate{Held: &held}))
			})
			if err != nil {
				return err
			}
			return render.Print(cmd, app, render.Line(appHeadline(app)))
		}),
	})
}
