package cli

import (
	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

func previewConfig(cmd *cobra.Command, c *client.Client, text string) error {
	preview, err := client.Decode[api.ConfigPreview](c.PreviewConfig(cmd.Context(), api.Config{Yaml: text}))
	if err != nil {
		return err
	}
	if len(preview.Started)+len(preview.Preempted)+len(preview.Stranded) == 0 {
		return showLine(cmd, preview, "Nothing would start, be preempted or be stranded. The configuration has not been applied.")
	}
	t := newTable("WOULD", "CONTAINERS", "APP", "USER", "QUEUE", "NAME", "NOTE")
	add := func(what string, effects []api.AppEffect) {
		for _, e := range effects {
			t.add(what, e.Containers, e.AppID, e.User, e.Queue, e.Name, e.Reason)
		}
	}
	add("start", preview.Started)
	add("preempt", preview.Preempted)
	add("strand", preview.Stranded)
	if !wantsJSON(cmd) {
		defer cmd.PrintErrln("The configuration has not been applied.")
	}
	return show(cmd, preview, t)
}
