package interactive

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/command"
)

func attachCommand() *cobra.Command {
	var chosen choice
	cmd := &cobra.Command{
		Use:        "attach APP",
		SuggestFor: []string{"sattach"},
		Short:      "Take up a job's terminal",
		Long: `Take up the terminal of a job that was run with -t, with its recent screen, and exit with the task's code.
Whoever had the terminal is let go. To leave it running, type Ctrl-] and then d.`,
		Example:           "  bobbin attach application_1767225600000_0001",
		Args:              command.Takes("APP"),
		ValidArgsFunction: command.FirstArgument(command.CompleteLiveApps),
		RunE: command.WithApp(func(cmd *cobra.Command, c *client.Client, id api.AppID) error {
			target, err := chosen.target(cmd.Context(), c, id)
			if err != nil {
				return err
			}
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			call, err := target.Attach(ctx, new(TerminalSize()))
			if err != nil {
				return err
			}
			code, err := Console{Input: true, Terminal: true}.Run(ctx, call)
			switch {
			case err == nil:
				return ExitWithCode(code)
			case RefusalCode(err) == api.StreamEnded:
				return err
			case ctx.Err() != nil:
				err = ErrLeft
			}
			return Detached(id, err)
		}),
	}
	chosen.addFlags(cmd)
	return cmd
}

// untilSignal returns a context that ends in place of the process, which has a terminal to restore and a node to tell.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed pipe becomes an error to act on
	return signal.NotifyContext(ctx, command.Endings()...)
}

// ExitWithCode ends the program as a remote process ended.
func ExitWithCode(code int) error {
	if code == 0 {
		return nil
	}
	return command.ExitWith(code, "")
}

// RefusalCode returns the code of a node's refusal, or "" for any other error.
func RefusalCode(err error) string {
	if refusal, ok := errors.AsType[*api.StreamRefusal](err); ok {
		return refusal.Code
	}
	return ""
}

// Detached ends a command that has lost or left a terminal, and so does not know the task's outcome.
func Detached(id api.AppID, why error) error {
	return command.ExitWith(command.ExitUnreachable, "%w. To return to it: bobbin attach %s", why, id)
}
