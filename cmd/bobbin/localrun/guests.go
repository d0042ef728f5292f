//go:build unix

package localrun

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/bobbin-cluster/bobbin/clients/client"
)

const (
	guestsLock = "guests.lock" // shared by the commands that use the owner's server

	lockInterval = 10 * time.Millisecond
	// guestGrace is how long a run that is over serves on for a `wait` or a `logs -f`.
	guestGrace = 5 * time.Second
)

// reopen serves the directory, or connects as a guest to the run that is serving it.
func (l *Run) reopen(ctx context.Context) (guest bool, err error) {
	notice := time.AfterFunc(time.Second, func() { fmt.Fprintln(l.options.Notes, "bobbin: waiting for another command that is reading this run") })
	defer notice.Stop()
	owner, guests := flock.New(l.dir.path(ownerLock)), flock.New(l.dir.path(guestsLock))
	l.onClose(func() { _, _ = guests.Close(), owner.Close() })
	for ; ; time.Sleep(lockInterval) {
		if owned, err := owner.TryLock(); err != nil {
			return false, err
		} else if owned {
			// A killed run's login names a port that is no longer its own.
			if err := os.Truncate(l.dir.path(loginFile), 0); err != nil && !os.IsNotExist(err) {
				return false, err
			}
			return false, l.startServer(ctx)
		}
		if err := guests.RLock(); err != nil {
			return false, err
		}
		var login client.Config
		if text, err := os.ReadFile(l.dir.path(loginFile)); err == nil && json.Unmarshal(text, &login) == nil {
			return true, l.connect(login)
		}
		if err := guests.Unlock(); err != nil {
			return false, err
		}
	}
}

// admitGuests lets other commands use this process's server for as long as it runs.
func (l *Run) admitGuests() error {
	login, err := json.Marshal(client.Config{URL: l.server.URL, Token: l.server.AdminToken})
	if err != nil {
		return err
	}
	l.onClose(func() {
		_ = os.Remove(l.dir.path(loginFile))
		ctx, cancel := context.WithTimeout(context.Background(), guestGrace)
		defer cancel()
		guests := flock.New(l.dir.path(guestsLock))
		_, _ = guests.TryLockContext(ctx, lockInterval)
		_ = guests.Close()
	})
	return renameio.WriteFile(l.dir.path(loginFile), login, 0o600, renameio.WithTempDir(string(l.dir)))
}
