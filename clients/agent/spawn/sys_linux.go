package spawn

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const maxrssUnit = 1024

func onMainThread() bool { return syscall.Gettid() == syscall.Getpid() }

func newSession(as *syscall.Credential) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Credential: as, Pdeathsig: syscall.SIGKILL}
}

// keepDyingWithParent renews what a change of user or of thread has cleared.
func keepDyingWithParent() error {
	return unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(syscall.SIGKILL), 0, 0, 0)
}

func openPipe() (ends [2]int, err error) {
	err = syscall.Pipe2(ends[:], syscall.O_CLOEXEC)
	return ends, err
}

// OwnProgram returns a path that starts this very program, even after an upgrade.
func OwnProgram() string { return "/proc/self/exe" }
