package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

// The exit codes, which scripts rely on.
const (
	ExitFailed      = 1 // the application, or some of its tasks, failed
	ExitRefused     = 2 // bad usage, a refusal or any other error
	ExitKilled      = 3 // the application was killed
	ExitUnreachable = 4 // the server did not answer, so the outcome is unknown
)

type exitError struct {
	code int
	error
}

func (e *exitError) Unwrap() error { return e.error }

// ExitWith returns an error that ends the program with this code. An empty message prints nothing.
func ExitWith(code int, format string, args ...any) error {
	return &exitError{code, fmt.Errorf(format, args...)}
}

// ExitWithOutcome turns the outcome of an ended application, which the caller has printed, into the exit code.
func ExitWithOutcome(app api.App) error {
	switch app.FinalStatus {
	case api.FinalStatusSUCCEEDED:
		return nil
	case api.FinalStatusKILLED:
		return ExitWith(ExitKilled, "")
	default:
		return ExitWith(ExitFailed, "")
	}
}

// ExitCode is the code with which a command's error ends the program.
func ExitCode(err error) int {
	if exit, chosen := errors.AsType[*exitError](err); chosen {
		return exit.code
	}
	switch {
	case err == nil:
		return 0
	case client.IsUnreachable(err):
		return ExitUnreachable
	default:
		return ExitRefused
	}
}

// Interruptible returns a context that Ctrl-C or SIGTERM ends, for a command that tidies up before it exits.
func Interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

// Endings are the signals that ask a command to end. Under nohup, a hang-up is not among them.
func Endings() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}
