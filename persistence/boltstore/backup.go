package boltstore

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/persistence/disk"
)

// A Receiver takes a backup of the database, to keep with other things that must agree with it.
type Receiver interface {
	// Paused is called at the moment that the copy shows, and nothing is saved until it returns. A later call overrides it.
	Paused(unsettled []ids.App) error
	// Begin comes before the first Write.
	Begin(size int64) error
	io.Writer
}

// plainReceiver keeps nothing with the database.
type plainReceiver struct{ io.Writer }

func (plainReceiver) Paused([]ids.App) error { return nil }
func (plainReceiver) Begin(int64) error      { return nil }

// spoolReceiver holds the copy for another receiver.
type spoolReceiver struct {
	plainReceiver
	later Receiver
}

func (r spoolReceiver) Paused(unsettled []ids.App) error { return r.later.Paused(unsettled) }

// Backup writes a consistent copy of the database while saves go on.
func (h History) Backup(w io.Writer) error { return h.BackupTo(plainReceiver{w}) }

// BackupTo is Backup for a Receiver.
func (h History) BackupTo(to Receiver) error {
	return h.guard(func() error { return h.store.backUp(to) })
}

func (s *Store) backUp(to Receiver) error {
	// No page is reused while a transaction reads, so a slow receiver would make the file swell.
	// It gets a local copy, unless none can be made, as on a full disk.
	copied, err := s.copyFor(to)
	if IsDamage(err) {
		return err
	} else if err != nil {
		return s.copyTo(to)
	}
	defer copied.Close()
	info, err := copied.Stat()
	if err != nil {
		return err
	}
	if err := to.Begin(info.Size()); err != nil {
		return err
	}
	_, err = io.Copy(to, copied)
	return err
}

// Copy returns a consistent, verified copy of the database, which vanishes when it is closed.
func (s *Store) Copy() (*os.File, error) { return s.copyFor(plainReceiver{}) }

func (s *Store) copyFor(later Receiver) (*os.File, error) {
	size, err := read(s.History, func(t *txn) (int64, error) { return t.tx.Size(), nil })
	if err := cmp.Or(err, disk.CheckRoom(filepath.Dir(s.path), size)); err != nil {
		return nil, err
	}
	return spool(s.path, func(file *os.File) error {
		if err := s.copyTo(spoolReceiver{plainReceiver{file}, later}); err != nil {
			return err
		}
		if err := verify(file, s.path); err != nil {
			return s.refuseDamaged(err)
		}
		return nil
	})
}

// Verify says what is wrong with the open database. Without room for a copy, it holds up saves meanwhile.
func (s *Store) Verify() error {
	copied, err := s.Copy()
	if err == nil {
		return copied.Close()
	} else if IsDamage(err) {
		return err
	}
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.transact(true, func(*txn) error { return verify(file, s.path) })
}

// copyTo holds up saves, with all earlier ones in the file, until the receiver has heard of the pause.
func (s *Store) copyTo(to Receiver) error {
	s.deferred.Lock()
	unlock := sync.OnceFunc(s.deferred.Unlock)
	defer unlock()
	if err := s.writeDeferred(); err != nil {
		return err
	}
	writer, err := s.db.Begin(true) // there is one at a time
	if err != nil {
		return unreadable(err)
	}
	defer writer.Rollback() //nolint:errcheck // it fails only if the pause is over
	return s.transactOnFile(false, func(t *txn) error {
		var unsettled []ids.App
		for key := range t.table(unsettledTable).from(nil) {
			unsettled = append(unsettled, ids.App{Epoch: numberAt(key, 0), Seq: numberAt(key, 1)})
		}
		if err := to.Paused(unsettled); err != nil {
			return err
		}
		_ = writer.Rollback() // it has written nothing
		unlock()
		if err := to.Begin(t.tx.Size()); err != nil {
			return err
		}
		_, err := t.tx.WriteTo(to)
		if errors.Is(err, io.EOF) {
			return damagef("it is cut short")
		}
		return err
	})
}

// spool has fill write a file beside path that has no name, which a crash cannot leave behind.
func spool(path string, fill func(*os.File) error) (*os.File, error) {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".spool-*")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(file.Name()); err == nil {
		err = fill(file)
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// WriteBackup saves what it reads from r at path, but only if that is a sound database.
func WriteBackup(path string, r io.Reader) error {
	return disk.Replace(path, func(file *os.File) error { return receive(file, r, "that was received") })
}

// CheckBackup says what is wrong with the database that it reads from r. It needs room for a copy beside path.
func CheckBackup(path string, r io.Reader) error {
	file, err := spool(path, func(file *os.File) error { return receive(file, r, "that was received") })
	if err != nil {
		return err
	}
	return file.Close()
}

// CheckUnused refuses a database that a server has open.
func CheckUnused(path string) error {
	file, err := openLocked(path)
	if err != nil {
		return disk.IgnoreMissing(err)
	}
	return file.Close()
}

// Restore makes a backup the database at path, which no server may have open.
// If there was a database already, it is kept at keep.
func Restore(backup, path, keep string) error {
	source, err := os.Open(backup)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := verify(source, backup); err != nil {
		return err
	}
	old, err := openLocked(path)
	if err == nil {
		defer old.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return disk.Replace(path, func(file *os.File) error {
		if err := cmp.Or(receive(file, source, "copied from "+backup), GiveToOwnerOf(filepath.Dir(path), file.Name())); err != nil || old == nil {
			return err
		}
		// A link, so that at no moment is there no database and a server would make an empty one.
		dir := filepath.Dir(keep)
		if err := cmp.Or(os.MkdirAll(dir, 0o700), os.Link(path, keep), disk.Sync(dir)); err != nil {
			return fmt.Errorf("keeping the present database: %w", err)
		}
		return nil
	})
}

// GiveToOwnerOf lets the server's account open a file that root has restored for it.
func GiveToOwnerOf(dir, path string) error {
	info, err := os.Stat(dir)
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return os.Lchown(path, int(owner.Uid), int(owner.Gid))
}

// receive copies r to a file and verifies the copy, which errors call by label.
func receive(into *os.File, r io.Reader, label string) error {
	if _, err := io.Copy(into, r); err != nil {
		return err
	}
	return verify(into, label)
}
