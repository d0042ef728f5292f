package machine

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
)

const (
	minFreeInodes  = 1000
	maxScriptBytes = 64 << 10
)

// CheckDisk returns what is wrong with the disk that holds dir.
func CheckDisk(dir string, minFreeMiB int64) error {
	const writable = 2
	var disk syscall.Statfs_t
	if err := errors.Join(syscall.Statfs(dir, &disk), syscall.Access(dir, writable)); err != nil {
		return fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	if free := int64(disk.Bavail * uint64(disk.Bsize) / contain.MiB); free < minFreeMiB {
		return fmt.Errorf("the disk of %s is full: %d MiB are free, and --min-free-disk is %d MiB", dir, free, minFreeMiB)
	}
	if disk.Files > 0 && disk.Ffree < minFreeInodes {
		return fmt.Errorf("the disk of %s is full: it has room for only %d more files", dir, disk.Ffree)
	}
	return nil
}

// CheckScript runs a health script. It fails by its exit code, by taking too long or, as in
// YARN, by printing a line that begins with ERROR.
func CheckScript(ctx context.Context, path string, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var output head
	cmd := exec.CommandContext(ctx, path)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	if ctx.Err() != nil {
		return fmt.Errorf("the health script did not end within %s", timeout)
	}
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOEXEC) {
		return fmt.Errorf("cannot run the health script: check that it begins with a #! line, with no byte-order mark or CRLF: %w", err)
	}
	for line := range strings.Lines(string(output)) {
		if strings.HasPrefix(line, "ERROR") {
			return errors.New("the health script says: " + strings.TrimSpace(line))
		}
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("the health script failed (%w): %s", err, strings.TrimSpace(string(output)))
	}
	return nil
}

// head keeps the beginning of what is written to it.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	*h = append(*h, data[:min(len(data), maxScriptBytes-len(*h))]...)
	return len(data), nil
}
