// Package cli is the bobbin command line.
package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
)

// Main runs one command line and returns its exit code.
func Main(args []string) int {
	root := rootCommand()
	root.SetArgs(args)
	err := root.Execute()
	if err != nil && err.Error() != "" {
		fmt.Fprintln(os.Stderr, "bobbin:", printableLines(err.Error()))
	}
	return exitCode(err)
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "bobbin",
		Short: "Bobbin shares machines between batch jobs",
		Example: `  bobbin run --local -n 4 -- sh -c 'echo task $BOBBIN_TASK_INDEX'
  bobbin dev                  # a cluster on this machine
  bobbin run -n 100 -- ./shard
  bobbin top`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("bobbin {{.Version}}\n")
	root.SetFlagErrorFunc(usageError)
	addGroup(root, "Jobs:", jobCommands(), appCommands())
	addGroup(root, "The cluster:", hostCommands(), operatorCommands(),
		[]*cobra.Command{usageCommand(), simulateCommand(), benchCommand()})
	root.AddCommand(versionCommand())
	return root
}

func addGroup(root *cobra.Command, title string, lists ...[]*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range slices.Concat(lists...) {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// usageError points from a mistake on the command line to the command's help.
func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nSee `%s --help`", err, cmd.CommandPath())
}

// takes accepts exactly the arguments that it names.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return usageError(cmd, fmt.Errorf("%s is missing", names[len(args)]))
		case len(args) > len(names):
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[len(names)]))
		}
		return nil
	}
}
