package cli

import (
	"errors"
	"fmt"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

// The exit codes, which scripts rely on.
const (
	exitFailed      = 1 // the application, or some of its tasks, failed
	exitRefused     = 2 // bad usage, a refusal or any other error
	exitKilled      = 3 // the application was killed
	exitUnreachable = 4 // the server did not answer, so the outcome is unknown
)

// exitError ends the program with a chosen code. An empty message prints nothing.
type exitError struct {
	code int
	error
}

func (e *exitError) Unwrap() error { return e.error }

func exitWith(code int, format string, args ...any) error {
	return &exitError{code, fmt.Errorf(format, args...)}
}

// exitWithOutcome turns the outcome of an ended application, which the caller has printed, into the exit code.
func exitWithOutcome(app api.App) error {
	switch app.FinalStatus {
	case api.FinalStatusSUCCEEDED:
		return nil
	case api.FinalStatusKILLED:
		return exitWith(exitKilled, "")
	default:
		return exitWith(exitFailed, "")
	}
}

func exitCode(err error) int {
	if exit, chosen := errors.AsType[*exitError](err); chosen {
		return exit.code
	}
	switch {
	case err == nil:
		return 0
	case client.IsUnreachable(err):
		return exitUnreachable
	default:
		return exitRefused
	}
}
