package errand

import (
	"encoding/gob"
	"errors"
	"syscall"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/collect"
)

type errand int

const (
	newView errand = iota
	copyView
	selectFiles
	pack // the files that were selected last
)

// A worker is the agent's own program, on Linux even after its file is replaced, so messages have no versions.
type request struct {
	Errand      errand
	Owner       account.Account
	Home, Dir   string
	View        *collect.View
	Choice      collect.Choice
	All, Extras collect.Limit
}

// reply is a sign of life, unless it is the last to its request.
type reply struct {
	Bytes int64 // of an archive follow it

	Done    bool
	Err     error
	View    *collect.View
	Dir     string
	Found   collect.Found
	Outcome collect.Outcome
}

// failure is as much of an error as passes between processes.
type failure struct {
	Text  string
	Errno syscall.Errno
}

func (f failure) Error() string { return f.Text }

func (f failure) Is(target error) bool { return f.Errno != 0 && errors.Is(f.Errno, target) }

func init() { gob.Register(failure{}) }

func portable(err error) error {
	if err == nil {
		return nil
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return failure{err.Error(), errno}
}
