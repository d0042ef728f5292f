//go:build !linux

package spawn

import "syscall"

const maxrssUnit = 1

func onMainThread() bool { return false }

func dieWithParent(*syscall.SysProcAttr) {}

func openPipe() (ends [2]int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err = syscall.Pipe(ends[:]); err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	return ends, err
}

func awaitMount(path string) { _ = syscall.Stat(path, new(syscall.Stat_t)) }
