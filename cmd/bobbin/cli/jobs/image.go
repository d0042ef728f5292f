package jobs

import (
	"encoding/json"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bobbin-cluster/bobbin/clients/batch/submit"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/clients/image"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/command"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/flagtype"
)

const archUsage = "use the image that is built for this `ARCHITECTURE`, such as arm64 (default: that of most nodes)"

func (s *specFlags) addImageFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.Image, "image", "", "run in a container image: a `REFERENCE` such as python:3.13, or an OCI or docker save archive")
	flags.Var(flagtype.List("PATH[:TARGET][:ro]", &s.Mounts), "mount", "show this path of the node in the image, if its agent allows it (repeatable)")
	flags.StringVar(&s.Arch, "arch", "", archUsage)
}

func imageCommand() *cobra.Command {
	var architecture string
	cmd := &cobra.Command{
		Use:   "image REFERENCE|FILE",
		Short: "Upload a container image for a master of your own",
		Long: `Upload the layers of a container image that the server lacks, and print the JSON that a launch takes as its "image".
"bobbin run --image" does this by itself.`,
		Example: "  bobbin image python:3.13 > image.json",
		Args:    command.Takes("REFERENCE|FILE"),
		RunE: command.WithClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
			ctx := cmd.Context()
			opened, err := command.FirstCall(ctx, func() (*image.Image, error) { return submit.OpenImage(ctx, c, args[0], architecture, "") })
			if err != nil {
				return err
			}
			defer opened.Close()
			if err := submit.UploadImage(ctx, c, opened.Layers, func(news string) { cmd.PrintErrln("bobbin:", news) }); err != nil {
				return err
			}
			return json.NewEncoder(cmd.OutOrStdout()).Encode(opened.Describe())
		}),
	}
	cmd.Flags().StringVar(&architecture, "arch", "", archUsage)
	return cmd
}
