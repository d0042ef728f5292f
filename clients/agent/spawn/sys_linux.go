package spawn

import "syscall"

const maxrssUnit = 1024

func onMainThread() bool { return syscall.Gettid() == syscall.Getpid() }

func dieWithParent(sys *syscall.SysProcAttr) { sys.Pdeathsig = syscall.SIGKILL }

func openPipe() (ends [2]int, err error) {
	err = syscall.Pipe2(ends[:], syscall.O_CLOEXEC)
	return ends, err
}
