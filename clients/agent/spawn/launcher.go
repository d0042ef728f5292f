package spawn

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/collect"
	"github.com/bobbin-cluster/bobbin/clients/rlimit"
)

// While a child waits in chdir or exec, Go's fork holds up its whole parent. So a command that may need a
// network mount starts as a launcher: this same program, which makes those calls as a process of its own.
// So does a command whose limits are too tight for the spawner, or that has a view.
const (
	launcherName = "bobbin-launcher"
	orderFD      = 3
	failureFD    = 4
	// A failure is an errno in one byte, or a zero and then a text.
	maxFailureBytes = 2000
)

// order is what a launcher is to become. It comes through a pipe, since the user's environment must not steer it.
type order struct {
	Program, Dir string
	Argv, Env    []string
	Credential   *syscall.Credential
	Limits       rlimit.Soft
	View         *collect.View
	Beside       int
	CanMount     bool // it has a mount namespace to itself
}

// startThroughLauncher is [launch.fork] by way of a launcher. Once ctx ends, a launcher that still waits counts as started.
func (l *launch) startThroughLauncher(ctx context.Context, o order) (<-chan Exit, error) {
	orderReader, orderWriter, err := launcherPipe()
	if err != nil {
		return nil, err
	}
	defer orderWriter.Close()
	failureReader, failureWriter, err := launcherPipe()
	if err != nil {
		return nil, errors.Join(err, orderReader.Close())
	}
	defer failureReader.Close()
	exit, err := l.forkLauncher(&o, append(l.files[:orderFD:orderFD], orderReader.Fd(), failureWriter.Fd()))
	if err = errors.Join(err, orderReader.Close(), failureWriter.Close()); err != nil {
		return nil, errors.New(err.Error()) // the errno is not about the command
	}
	defer context.AfterFunc(ctx, func() { _, _ = orderWriter.SetDeadline(time.Now()), failureReader.SetDeadline(time.Now()) })()
	// If the launcher has died, its exit tells. One that is stopped short of its order exits too, but the command has not failed.
	if err := gob.NewEncoder(orderWriter).Encode(o); err != nil && ctx.Err() != nil {
		_ = orderWriter.Close()
		<-exit
		return nil, ctx.Err()
	}
	failure, _ := io.ReadAll(io.LimitReader(failureReader, maxFailureBytes))
	if len(failure) == 0 {
		return exit, nil
	}
	<-exit
	if failure[0] == 0 {
		return nil, viewError{string(failure[1:])}
	}
	return nil, syscall.Errno(failure[0])
}

// forkLauncher lets a launcher mount its view, where the system allows that, and notes it in the order.
func (l *launch) forkLauncher(o *order, files []uintptr) (<-chan Exit, error) {
	fork := func(sys *syscall.SysProcAttr) (<-chan Exit, error) {
		return l.fork(OwnProgram(), append([]string{launcherName}, os.Args[1:]...), nil, &syscall.ProcAttr{Dir: "/", Files: files, Sys: sys})
	}
	if sys := mountingSession(l.Account, o.Credential); o.View != nil && o.Beside == 0 && sys != nil {
		if exit, err := fork(sys); err == nil {
			o.CanMount, o.Credential = true, nil
			return exit, nil
		}
	}
	return fork(newSession(nil))
}

func launcherPipe() (reader, writer *os.File, err error) {
	defer HoldFileLimit()()
	return os.Pipe()
}

// RunIfLauncher never returns in a launcher. A program with a [Spawner] calls it first, under the same arguments.
func RunIfLauncher() {
	if os.Args[0] != launcherName {
		return
	}
	syscall.CloseOnExec(orderFD)
	syscall.CloseOnExec(failureFD)
	var o order
	if gob.NewDecoder(os.NewFile(orderFD, "order")).Decode(&o) == nil {
		_, _ = syscall.Write(failureFD, encodeFailure(o.become())) // the parent may be gone
	}
	os.Exit(CannotExecute)
}

func encodeFailure(err error) []byte {
	if failure, isView := errors.AsType[viewError](err); isView {
		return append([]byte{0}, failure.cause...)
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return []byte{byte(cmp.Or(errno, syscall.EINVAL))}
}

// become returns only if it fails.
func (o order) become() error {
	runtime.LockOSThread()
	if o.View != nil && o.Beside != 0 {
		if err := o.joinView(); err != nil {
			return err
		}
	}
	if c := o.Credential; c != nil {
		groups := make([]int, len(c.Groups))
		for i, gid := range c.Groups {
			groups[i] = int(gid)
		}
		if err := errors.Join(syscall.Setgroups(groups), syscall.Setgid(int(c.Gid)), syscall.Setuid(int(c.Uid))); err != nil {
			return err
		}
	}
	if err := keepDyingWithParent(); err != nil {
		return err
	}
	if o.View != nil {
		if err := o.enterView(); err != nil {
			return err
		}
	}
	if o.CanMount {
		if err := giveUpMounting(); err != nil {
			return err
		}
	}
	if err := errors.Join(syscall.Chdir(o.Dir), o.Limits.Apply()); err != nil {
		return err
	}
	return syscall.Exec(o.Program, o.Argv, o.Env)
}
