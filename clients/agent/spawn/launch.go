package spawn

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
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
	box   contain.Box
	files []uintptr

	dir      string
	programs []string
}

// plan does the looking that needs no fork, away from the thread that forks. A fork that waits for a
// hung mount would hold up every container, so each path that it will use has to answer here first.
func (l *launch) plan() {
	l.dir = l.OwnDir
	if l.Dir != "" && mayExist(l.Dir, true) {
		l.dir = l.Dir
		awaitMount(l.dir)
	}
	if l.programs = l.candidates(); len(l.programs) > 0 {
		awaitMount(l.absolute(l.programs[0]))
	}
}

func mayExist(path string, asDir bool) bool {
	info, err := os.Stat(path)
	return errors.Is(err, fs.ErrPermission) || err == nil && info.IsDir() == asDir
}

func (l *launch) searchPath() string {
	for _, entry := range l.Env {
		if path, found := strings.CutPrefix(entry, "PATH="); found {
			return path
		}
	}
	return ""
}

func (l *launch) candidates() []string {
	name := l.Argv[0]
	if strings.Contains(name, "/") {
		return []string{name}
	}
	var programs []string
	for _, dir := range filepath.SplitList(l.searchPath()) {
		if program := cmp.Or(dir, ".") + "/" + name; mayExist(l.absolute(program), false) {
			programs = append(programs, program)
		}
	}
	return programs
}

func (l *launch) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return l.dir + "/" + path
}

func (l *launch) run() (int, error) {
	pid, err := l.tryPrograms()
	if err != nil && l.dir != l.OwnDir && !l.canEnter() {
		l.Dir = ""
		l.plan()
		return l.tryPrograms()
	}
	return pid, err
}

func (l *launch) tryPrograms() (int, error) {
	var first error
	for _, program := range l.programs {
		pid, err := l.box.Fork(program, l.Argv, l.attributes())
		if err == nil {
			return pid, nil
		}
		first = cmp.Or(first, l.explain(program, err))
		if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return 0, cmp.Or[error](first, &Failure{NotFound, fmt.Sprintf("%.200q is not in the container's PATH on this node", l.Argv[0])})
}

// canEnter tells a failure of chdir from one of exec, by running a name that only exec would refuse.
func (l *launch) canEnter() bool {
	const tooLong = 8192
	_, err := l.box.Fork(strings.Repeat("x", tooLong), l.Argv[:1], l.attributes())
	return errors.Is(err, syscall.ENAMETOOLONG)
}

func (l *launch) attributes() *syscall.ProcAttr {
	sys := &syscall.SysProcAttr{Setsid: true}
	dieWithParent(sys)
	if a := l.Account; a.Other { // the child drops root before it changes directory
		sys.Credential = &syscall.Credential{Uid: a.UID, Gid: a.GID, Groups: a.Groups}
	}
	return &syscall.ProcAttr{Dir: l.dir, Env: append(slices.Clip(l.Env), "PWD="+l.dir), Files: l.files, Sys: sys}
}

func (l *launch) explain(program string, err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	switch {
	case !ok, errno == syscall.EAGAIN, errno == syscall.ENOMEM, errno == syscall.EMFILE, errno == syscall.ENFILE:
		return fmt.Errorf("the node cannot start a process: %w", err)
	case errno == syscall.ENOENT && mayExist(l.absolute(program), false):
		return &Failure{NotFound, fmt.Sprintf("the interpreter of %.200q is not on this node: check its #! line, and that its lines do not end in CRLF", program)}
	case errno == syscall.ENOENT, errno == syscall.ENOTDIR:
		return &Failure{NotFound, fmt.Sprintf("%.200q does not exist on this node (the container started in %s)", program, l.dir)}
	case errno == syscall.ENOEXEC:
		return &Failure{CannotExecute, fmt.Sprintf("%.200q is not a program for this node: a script needs a #! line, with no byte-order mark before it", program)}
	default:
		return &Failure{CannotExecute, fmt.Sprintf("%s cannot run %.200q: %v", l.Account.Name, program, err)}
	}
}
