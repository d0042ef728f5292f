//go:build !linux

package spawn

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/bobbin-cluster/bobbin/clients/rlimit"
)

const maxrssUnit = 1

func onMainThread() bool { return false }

func newSession(as *syscall.Credential) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Credential: as}
}

// assumeLimits leaves every limit to a launcher.
func assumeLimits(limits rlimit.Soft, _ []uintptr) (restore func(), err error) {
	if len(limits) > 0 {
		return nil, errLimitsTooTight
	}
	return func() {}, nil
}

func keepDyingWithParent() error { return nil }

func openPipe() (ends [2]int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err = syscall.Pipe(ends[:]); err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	return ends, err
}

// OwnProgram returns a path that starts this program.
func OwnProgram() string {
	path, _ := os.Executable() // starting it then fails
	return path
}

func isLocal(path string) bool {
	var disk unix.Statfs_t
	return unix.Statfs(path, &disk) == nil && disk.Flags&unix.MNT_LOCAL != 0
}

func runsLocally(program string) bool { return isLocal(program) }
