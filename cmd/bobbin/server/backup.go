package server

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/persistence/boltstore"
	"github.com/bobbin-cluster/bobbin/persistence/disk"
	"github.com/bobbin-cluster/bobbin/persistence/files"
	"github.com/bobbin-cluster/bobbin/persistence/fullbackup"
	"github.com/bobbin-cluster/bobbin/persistence/logs"
	"github.com/bobbin-cluster/bobbin/persistence/mirror"
	"github.com/bobbin-cluster/bobbin/persistence/raftstore"
)

// layoutOf says where a data directory has what its database does not hold.
func layoutOf(dataDir string) mirror.Layout {
	uploads, results := files.Dirs(files.DirName)
	return mirror.Layout{
		Dir: dataDir, Folders: logs.DirName, Files: []string{uploads, results},
		Incoming: filepath.Join(raftstore.DirName, "incoming"),
	}
}

func (on backing) fullBackup(dataDir string) func(io.Writer) error {
	return func(w io.Writer) error {
		if on.gather != nil {
			if err := on.gather(); err != nil {
				return err
			}
		}
		return fullbackup.Write(w, on.database.BackupTo, layoutOf(dataDir))
	}
}

// Restore makes a backup the data of a stopped server, and moves what it replaces to aside. It reports whether that was a full backup.
func Restore(backup, dataDir, aside string) (isFull bool, err error) {
	file, err := os.Open(backup)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if fullbackup.Is(file) {
		return true, restoreFull(file, dataDir, aside)
	}
	return false, restoreDatabase(backup, dataDir, aside, func(store *boltstore.Store) error { return setAsideRunning(store, dataDir, aside) })
}

// restoreDatabase calls finish while it holds the database's lock.
func restoreDatabase(backup, dataDir, aside string, finish func(*boltstore.Store) error) error {
	path := filepath.Join(dataDir, boltstore.FileName)
	if err := boltstore.Restore(backup, path, filepath.Join(aside, boltstore.FileName)); err != nil {
		return err
	}
	store, err := boltstore.Open(path)
	if err != nil {
		return err
	}
	defer store.Close()
	// The log and the other servers are ahead of the backup, so this one starts alone.
	if err := raftstore.Leave(store, dataDir, aside); err != nil {
		return err
	}
	return finish(store)
}

func setAsideRunning(store *boltstore.Store, dataDir, aside string) error {
	restored, err := store.Load()
	if err != nil {
		return err
	}
	live := make([]ids.App, len(restored.Apps))
	for i, app := range restored.Apps {
		live[i] = app.ID
	}
	return logs.SetAside(filepath.Join(dataDir, logs.DirName), filepath.Join(aside, logs.DirName), live)
}

// restoreFull replaces nothing until all of the backup is unpacked and has passed its checksum.
func restoreFull(backup *os.File, dataDir, aside string) error {
	if err := boltstore.CheckUnused(filepath.Join(dataDir, boltstore.FileName)); err != nil {
		return err
	}
	unpacked := filepath.Join(dataDir, "restoring")
	if err := cmp.Or(os.RemoveAll(unpacked), os.MkdirAll(unpacked, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(unpacked)
	if err := fullbackup.Unpack(backup, unpacked); err != nil {
		return fmt.Errorf("nothing is restored from %s: %w", backup.Name(), err)
	}
	if err := filepath.WalkDir(unpacked, func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, boltstore.GiveToOwnerOf(dataDir, path))
	}); err != nil {
		return err
	}
	return restoreDatabase(filepath.Join(unpacked, boltstore.FileName), dataDir, aside, func(*boltstore.Store) error {
		for _, name := range []string{logs.DirName, files.DirName} {
			if err := disk.Move(name, dataDir, aside); err != nil {
				return err
			}
			if err := disk.Move(name, unpacked, dataDir); err != nil {
				return err
			}
		}
		return disk.Sync(dataDir)
	})
}
