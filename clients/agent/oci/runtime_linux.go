package oci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/spawn"
)

const maxComplaintBytes = 2000

// Runtime starts commands: in their image if they have one, and otherwise as the spawner does.
type Runtime struct {
	spawner *spawn.Spawner
	bundles string
}

// NewRuntime returns one that keeps its bundles in dir, which it empties.
func NewRuntime(spawner *spawn.Spawner, dir string) (*Runtime, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	_ = os.RemoveAll(dir) // what a dead supervisor left is in nobody's way
	return &Runtime{spawner, dir}, nil
}

// Start is like [spawn.Spawner.Start].
func (r *Runtime) Start(ctx context.Context, box contain.Box, command spawn.Command) (*spawn.Process, error) {
	if command.Image == nil {
		return r.spawner.Start(ctx, box, command)
	}
	dir, err := startingDir(ctx, command)
	if err != nil {
		return nil, err
	}
	b, err := writeBundle(r.bundles, command, dir)
	if err != nil {
		return nil, fmt.Errorf("cannot prepare its image: %w", err)
	}
	process, err := r.run(ctx, box, command, b)
	if err != nil {
		b.remove()
		return nil, explain(command, err)
	}
	release := process.Release
	process.Dir, process.Release = dir, func() bool {
		b.remove()
		return release()
	}
	return process, nil
}

func (r *Runtime) run(ctx context.Context, box contain.Box, command spawn.Command, b bundle) (_ *spawn.Process, err error) {
	var terminal console
	if command.Terminal != nil {
		if terminal, err = b.openConsole(); err != nil {
			return nil, err
		}
		defer terminal.Close()
	}
	orphan := r.spawner.ExpectOrphan()
	process, err := r.spawner.Start(ctx, box, mounterOf(command, b))
	if err != nil {
		orphan.Forget()
		return nil, err
	}
	select {
	case process.Pid = <-follow(process, orphan, b):
	case <-ctx.Done(): // a start that still waits counts as made, so that the caller stops it as it would the command
		return process, nil
	}
	if process.Pid == 0 {
		return nil, complaintOf(process)
	}
	pin(process.Pid, command.Cores)
	if command.Terminal != nil {
		if err := terminal.connect(process); err != nil { // the command has been hung up on, and ends
			slog.Warn("a command in an image has no terminal", "cause", err)
		}
	}
	return process, nil
}

// mounterOf returns the command that starts another in its image. Of the user's variables it has none that could steer it.
func mounterOf(command spawn.Command, b bundle) spawn.Command {
	marker := slices.DeleteFunc(slices.Clone(command.Env), func(entry string) bool { return entry != "BOBBIN_WORK_DIR="+command.OwnDir })
	command.Argv, command.Env = append([]string{"/proc/self/exe"}, os.Args[1:]...), append(b.mounterEnv(), marker...)
	command.Image, command.Settings, command.Terminal, command.MayMount = nil, nil, nil, true
	return command
}

// startingDir leaves a look at a hung mount behind once ctx ends.
func startingDir(ctx context.Context, command spawn.Command) (string, error) {
	if command.Dir == "" || slices.Contains(systemDirs, filepath.Clean(command.Dir)) {
		return command.OwnDir, nil
	}
	enter := func() error {
		_, err := os.Stat(command.Dir + "/.")
		return err
	}
	if canEnter, err := spawn.Look(ctx, func() bool { return command.Account.Do(enter) == nil }); !canEnter {
		return command.OwnDir, err
	}
	return command.Dir, nil
}

// follow makes the process end when the command does that the runtime leaves running. The channel gets that one's pid, or zero.
func follow(process *spawn.Process, orphan *spawn.Orphan, b bundle) <-chan int {
	runtimeExit, exit, started := process.Exit, make(chan spawn.Exit, 1), make(chan int, 1)
	process.Exit = exit
	go func() {
		ended, pid := <-runtimeExit, 0
		if ended.Status == 0 {
			pid = b.pid()
		}
		if started <- pid; pid > 0 {
			ended = <-orphan.Adopt(pid)
		} else {
			orphan.Forget()
		}
		exit <- ended
	}()
	return started
}

// pin puts a command back on its cores. It inherits them, but newer runtimes reset that.
func pin(pid int, cores []int) {
	var set unix.CPUSet
	for _, core := range cores {
		set.Set(core)
	}
	if len(cores) > 0 {
		_ = unix.SchedSetaffinity(pid, &set) // it may have ended
	}
}

// complaintOf disposes of a start that has failed, and returns why.
func complaintOf(process *spawn.Process) error {
	defer process.Release()
	defer closePipes(process)
	_ = process.Stderr.SetReadDeadline(time.Now().Add(time.Second)) // in case a hook still holds the pipe
	complaint, _ := io.ReadAll(io.LimitReader(process.Stderr, maxComplaintBytes))
	return errors.New(cmp.Or(strings.TrimSpace(string(complaint)), "the runtime was killed, perhaps for lack of memory"))
}

// explain tells a command that is to blame by the runtime's complaint, which is all that runc and crun offer.
func explain(command spawn.Command, complaint error) error {
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(complaint.Error(), word) })
	}
	switch {
	case !says(`exec: "`, "executable file", "open executable"):
		return fmt.Errorf("cannot start it in its image: %w", complaint)
	case says("not found", "no such file"):
		return &spawn.Failure{ExitCode: spawn.NotFound, Reason: fmt.Sprintf("%.200q is not in the image, or not in its PATH", command.Argv[0])}
	}
	return &spawn.Failure{ExitCode: spawn.CannotExecute, Reason: fmt.Sprintf("cannot run %.200q in the image: %v", command.Argv[0], complaint)}
}
