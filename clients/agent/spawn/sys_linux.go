package spawn

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const maxrssUnit = 1024

func onMainThread() bool { return syscall.Gettid() == syscall.Getpid() }

func dieWithParent(sys *syscall.SysProcAttr) { sys.Pdeathsig = syscall.SIGKILL }

func openPipe() (ends [2]int, err error) {
	err = syscall.Pipe2(ends[:], syscall.O_CLOEXEC)
	return ends, err
}

// awaitMount returns once the path's file system has answered, and not from its cache.
func awaitMount(path string) {
	_ = unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_FORCE_SYNC, unix.STATX_MODE, new(unix.Statx_t)) // a refusal is an answer
}
