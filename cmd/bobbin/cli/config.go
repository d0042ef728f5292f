package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/configfile"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/core/words"
	"github.com/bobbin-cluster/bobbin/handlers/wire"
)

func configCommand() *cobra.Command {
	return parentCommand("config", "Check, apply, show or import the cluster's configuration",
		configCheckCommand(), configApplyCommand(), configShowCommand(), configImportCommand())
}

func configCheckCommand() *cobra.Command {
	total := resource.Amounts{MemoryMiB: 1000 << 10, MilliCores: 100 * resource.Unit}
	cmd := &cobra.Command{
		Use:     "check FILE",
		Short:   "Check a file, and print what each queue would get; no server is needed",
		Example: "  bobbin config check bobbin.yaml --total memory=32Gi,vcores=32",
		Args:    takes("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, config, err := configfile.Read(args[0])
			if err != nil {
				return err
			}
			queues, err := scheduler.Preview(config, total)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			list := wire.Queues(queues)
			t := newTable("QUEUE", "STATE", "ORDERING", "GUARANTEE", "SHARE IF ALL ARE BUSY", "MAX")
			for _, q := range list.Queues {
				t.add(q.Path, q.State, q.Ordering, roughTotal(q.Guarantee), roughTotal(q.FairShare), roughTotal(q.Max))
			}
			if !cmd.Flags().Changed("total") && !wantsJSON(cmd) {
				cmd.PrintErrf("For a cluster of %s. State yours with --total.\n", words.Size(total))
			}
			return show(cmd, list, t)
		},
	}
	cmd.Flags().Var(resourcesFlag(&total), "total", "the size of the cluster")
	addJSONFlag(cmd)
	return cmd
}

func configApplyCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Replace the running server's configuration, all or nothing",
		Args:  takes("FILE"),
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, args []string) error {
			text, _, err := configfile.Read(args[0])
			if err != nil {
				return err
			}
			if strings.TrimSpace(text) == "" {
				return fmt.Errorf("%s is empty: to drop every queue and setting, write {} in it", args[0])
			}
			if dryRun {
				return previewConfig(cmd, c, text)
			}
			list, err := client.Decode[api.QueueList](c.ApplyConfig(cmd.Context(), api.Config{Yaml: text}))
			if err != nil {
				return err
			}
			return showQueues(cmd, list)
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show what would start, be preempted or be stranded")
	addJSONFlag(cmd)
	return cmd
}

func configShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show",
		Short: "Print the configuration in force, as it was written",
		Args:  takes(),
		RunE: withClient(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			config, err := client.Decode[api.Config](c.GetConfig(cmd.Context()))
			switch {
			case err != nil:
				return err
			case wantsJSON(cmd):
				return printJSON(cmd, config)
			case config.Yaml == "":
				config.Yaml = "# Nothing is configured, so every setting has its default.\n"
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), config.Yaml)
			return err
		}),
	}
	addJSONFlag(cmd)
	return cmd
}
