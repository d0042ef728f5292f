//go:build unix

package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

// Each `run --local` keeps its data in a directory of its own, to which a link named
// after each of its applications points. A new run removes the oldest beyond these limits.
const (
	maxKeptRuns     = 20
	maxKeptRunBytes = 2 << 30
)

const (
	runDirPrefix  = "run-"
	runOwnerLock  = "owner.lock"  // held by the process that serves the directory
	runGuestsLock = "guests.lock" // shared by the commands that use that process's server
	runLimitsFile = "limit-memory"

	lockInterval = 10 * time.Millisecond
	// guestGrace is how long a run that is over serves on for a `wait` or a `logs -f`.
	guestGrace = 5 * time.Second
)

// remember lets later commands find an application.
func (l *localRun) remember(app api.AppID) error {
	return os.Symlink(filepath.Base(string(l.dir)), filepath.Join(filepath.Dir(string(l.dir)), app))
}

// create serves a new directory.
func (l *localRun) create(cmd *cobra.Command) error {
	history, err := localHistory()
	// Runs start one at a time, so that no two take their ids from the same millisecond.
	var turn *flock.Flock
	if err == nil {
		turn, err = lockHistory(history)
	}
	if err != nil {
		cmd.PrintErrf("bobbin: this run will not be kept for `bobbin logs` and `bobbin retry`: %v\n", err)
		if history, err = os.MkdirTemp("", "bobbin-"); err != nil {
			return err
		}
		l.onClose(func() { _ = os.RemoveAll(history) })
	} else {
		defer turn.Close()
	}
	earlier := runsNewestFirst(history)
	dir, err := os.MkdirTemp(history, runDirPrefix)
	if err != nil {
		return err
	}
	l.dir = runDir(dir)
	owner := flock.New(l.dir.path(runOwnerLock))
	if err := owner.Lock(); err != nil {
		return err
	}
	l.onClose(func() { _ = owner.Close() })
	var pruned sync.WaitGroup
	pruned.Go(func() { pruneHistory(history, earlier) })
	l.onClose(pruned.Wait)
	return l.startServer(cmd.Context())
}

func lockHistory(history string) (*flock.Flock, error) {
	if err := os.MkdirAll(history, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(history, "lock"))
	return lock, lock.Lock()
}

// reopen serves the directory, or connects as a guest to the run that is serving it.
func (l *localRun) reopen(cmd *cobra.Command) (guest bool, err error) {
	notice := time.AfterFunc(time.Second, func() { cmd.PrintErrln("bobbin: waiting for another command that is reading this run") })
	defer notice.Stop()
	owner, guests := flock.New(l.dir.path(runOwnerLock)), flock.New(l.dir.path(runGuestsLock))
	l.onClose(func() { _, _ = guests.Close(), owner.Close() })
	for ; ; time.Sleep(lockInterval) {
		if owned, err := owner.TryLock(); err != nil {
			return false, err
		} else if owned {
			// A killed run's login names a port that is no longer its own.
			if err := os.Truncate(l.dir.path(runLoginFile), 0); err != nil && !os.IsNotExist(err) {
				return false, err
			}
			return false, l.startServer(cmd.Context())
		}
		if err := guests.RLock(); err != nil {
			return false, err
		}
		var login client.Config
		if text, err := os.ReadFile(l.dir.path(runLoginFile)); err == nil && json.Unmarshal(text, &login) == nil {
			return true, l.connect(login)
		}
		if err := guests.Unlock(); err != nil {
			return false, err
		}
	}
}

// admitGuests lets other commands use this process's server for as long as it runs.
func (l *localRun) admitGuests() error {
	login, err := json.Marshal(client.Config{URL: l.server.URL, Token: l.server.AdminToken})
	if err != nil {
		return err
	}
	l.onClose(func() {
		_ = os.Remove(l.dir.path(runLoginFile))
		ctx, cancel := context.WithTimeout(context.Background(), guestGrace)
		defer cancel()
		guests := flock.New(l.dir.path(runGuestsLock))
		_, _ = guests.TryLockContext(ctx, lockInterval)
		_ = guests.Close()
	})
	return renameio.WriteFile(l.dir.path(runLoginFile), login, 0o600, renameio.WithTempDir(string(l.dir)))
}

func runsNewestFirst(history string) []runDir {
	entries, _ := os.ReadDir(history)
	var runs []runDir
	used := map[runDir]int64{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), runDirPrefix) {
			run := runDir(filepath.Join(history, entry.Name()))
			runs, used[run] = append(runs, run), info.ModTime().UnixNano()
		}
	}
	slices.SortFunc(runs, func(a, b runDir) int { return cmp.Compare(used[b], used[a]) })
	return runs
}

// pruneHistory makes room for one more run. What it cannot remove now, a later run will.
func pruneHistory(history string, newestFirst []runDir) {
	kept, room := 0, int64(maxKeptRunBytes)
	for _, run := range newestFirst {
		if size := run.size(); kept < maxKeptRuns-1 && size <= room {
			kept, room = kept+1, room-size
			continue
		}
		owner := flock.New(run.path(runOwnerLock))
		if idle, _ := owner.TryLock(); idle {
			_ = os.RemoveAll(string(run))
		}
		_ = owner.Close()
	}
	entries, _ := os.ReadDir(history)
	for _, entry := range entries {
		if !runDir(history).has(entry.Name()) { // a link to nothing
			_ = os.Remove(filepath.Join(history, entry.Name()))
		}
	}
}

func (d runDir) size() (bytes int64) {
	_ = filepath.WalkDir(string(d), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
