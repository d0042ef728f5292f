package spawn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/rlimit"
)

// The exit codes that a shell gives.
const (
	CannotExecute = 126
	NotFound      = 127
)

// Failure is a command that cannot be run.
type Failure struct {
	ExitCode int
	Reason   string
}

func (f *Failure) Error() string { return f.Reason }

// launch finds a directory and a program that the container's own account can use. The caller may
// see more or, on NFS, less than that account does, so only trying settles either.
type launch struct {
	Command
	spawner *Spawner
	box     contain.Box
	files   []uintptr

	place
	lease *lease // of its mount namespace
	pid   int    // of the latest try
}

// place is where a command starts.
type place struct {
	dir    string
	ownShm bool // it can do without the host's /dev/shm
}

// candidate is a program that may be the command.
type candidate struct {
	path   string
	exists bool
	local  bool     // neither it nor the directory is on a mount that can hang
	later  []string // where to look next
}

// Look does what may wait for a hung mount, and leaves it behind once ctx ends.
func Look[T any](ctx context.Context, at func() T) (found T, err error) {
	done := make(chan T, 1)
	go func() { done <- at() }()
	select {
	case found = <-done:
		return found, nil
	case <-ctx.Done():
		return found, ctx.Err()
	}
}

func mayExist(path string, asDir bool) bool {
	info, err := os.Stat(path)
	return errors.Is(err, fs.ErrPermission) || err == nil && info.IsDir() == asDir
}

// paths lists where the command may be.
func (l *launch) paths() []string {
	name := l.Argv[0]
	if strings.Contains(name, "/") {
		return []string{name}
	}
	paths := filepath.SplitList(l.Getenv("PATH"))
	for i, dir := range paths {
		paths[i] = cmp.Or(dir, ".") + "/" + name
	}
	return paths
}

// firstOf returns the first path that is worth trying, or nil.
func (l *launch) firstOf(paths []string) *candidate {
	for i, path := range paths {
		absolute := path
		if !filepath.IsAbs(path) {
			absolute = l.dir + "/" + path
		}
		if exists := mayExist(absolute, false); exists || path == l.Argv[0] {
			return &candidate{path: path, exists: exists, local: isLocal(l.dir) && runsLocally(absolute), later: paths[i+1:]}
		}
	}
	return nil
}

func (l *launch) run(ctx context.Context) (exit <-chan Exit, err error) {
	chosen, err := Look(ctx, l.choosePlace)
	if err != nil {
		return nil, err
	}
	l.place = chosen
	exit, err = l.tryPrograms(ctx)
	if err == nil || l.dir == l.OwnDir || l.View != nil || ctx.Err() != nil {
		return exit, err
	}
	// Running a name that only exec would refuse tells a failure of chdir from one of exec.
	const tooLong = 8192
	switch waiting, refusal := l.start(ctx, candidate{path: strings.Repeat("x", tooLong)}, l.Argv[:1]); {
	case refusal == nil: // it was stopped meanwhile
		return waiting, nil
	case errors.Is(refusal, syscall.ENAMETOOLONG):
		return nil, err
	}
	l.Dir = ""
	return l.run(ctx)
}

func (l *launch) choosePlace() place {
	dir := l.OwnDir
	if l.Dir != "" && mayExist(l.Dir, true) {
		dir = l.Dir
	}
	return place{dir: dir, ownShm: !l.spawner.isolation.wouldHide(dir, l.OwnDir)}
}

func (l *launch) tryPrograms(ctx context.Context) (<-chan Exit, error) {
	var first error
	for paths := l.paths(); len(paths) > 0; {
		program, err := Look(ctx, func() *candidate { return l.firstOf(paths) })
		if err != nil {
			return nil, err
		}
		if program == nil {
			break
		}
		exit, err := l.start(ctx, *program, l.Argv)
		if err == nil {
			return exit, nil
		}
		first = cmp.Or(first, l.explain(*program, err))
		if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist) {
			break
		}
		paths = program.later
	}
	return nil, cmp.Or[error](first, &Failure{NotFound, fmt.Sprintf("%.200q is not in the container's PATH on this node", l.Argv[0])})
}

func (l *launch) start(ctx context.Context, program candidate, argv []string) (<-chan Exit, error) {
	o := order{Program: program.path, Dir: l.dir, Argv: argv, Env: append(slices.Clip(l.Env), "PWD="+l.dir)}
	if l.MayMount {
		return l.fork(o.Program, o.Argv, nil, &syscall.ProcAttr{Dir: "/", Env: l.Env, Files: l.files, Sys: MounterSession()})
	}
	if a := l.Account; a.Other { // the child drops root before it changes directory
		o.Credential = &syscall.Credential{Uid: a.UID, Gid: a.GID, Groups: a.Groups}
	}
	if l.Settings != nil {
		o.Limits = l.Settings.Limits
	}
	if l.dir != l.OwnDir {
		o.View, o.Beside = l.View, l.Beside
	}
	if program.local && o.View == nil {
		exit, err := l.fork(o.Program, o.Argv, o.Limits, &syscall.ProcAttr{Dir: o.Dir, Env: o.Env, Files: l.files, Sys: newSession(o.Credential)})
		if !errors.Is(err, errLimitsTooTight) {
			return exit, err
		}
	}
	return l.startThroughLauncher(ctx, o)
}

// fork has the spawner's thread take on, for a moment, all that the child is to inherit.
func (l *launch) fork(path string, argv []string, limits rlimit.Soft, attr *syscall.ProcAttr) (<-chan Exit, error) {
	isolation := &l.spawner.isolation
	return l.spawner.fork(func() (int, error) {
		if l.lease == nil {
			l.lease = isolation.acquire(l.Job, l.ownShm)
		}
		if err := isolation.enter(l.lease); err != nil {
			return 0, err
		}
		restore, err := assumeLimits(limits, attr.Files)
		if err != nil {
			return 0, err
		}
		defer restore()
		unpin, err := assumeCores(l.Cores)
		if err != nil {
			return 0, err
		}
		defer unpin()
		if l.Settings != nil {
			defer syscall.Umask(syscall.Umask(l.Settings.Umask))
		}
		attr.Sys.Setctty = l.Terminal != nil
		l.pid, err = l.box.Fork(path, argv, attr)
		return l.pid, err
	})
}

func (l *launch) explain(tried candidate, err error) error {
	program := tried.path
	errno, ok := errors.AsType[syscall.Errno](err)
	switch _, isView := errors.AsType[viewError](err); {
	case isView:
		return err
	case !ok, errno == syscall.EAGAIN, errno == syscall.ENOMEM, errno == syscall.EMFILE, errno == syscall.ENFILE:
		return fmt.Errorf("the node cannot start a process: %w", err)
	case errno == syscall.ENOENT && tried.exists:
		return &Failure{NotFound, fmt.Sprintf("the interpreter of %.200q is not on this node: check its #! line, and that its lines do not end in CRLF", program)}
	case errno == syscall.ENOENT, errno == syscall.ENOTDIR:
		return &Failure{NotFound, fmt.Sprintf("%.200q does not exist on this node (the container started in %s)", program, l.dir)}
	case errno == syscall.ENOEXEC:
		return &Failure{CannotExecute, fmt.Sprintf("%.200q is not a program for this node: a script needs a #! line, with no byte-order mark before it", program)}
	default:
		return &Failure{CannotExecute, fmt.Sprintf("%s cannot run %.200q: %v", l.Account.Name, program, err)}
	}
}
