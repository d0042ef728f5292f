package mirror

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/persistence/disk"
)

// item is one entry of a server's inventory.
type item struct {
	Folder   bool   `json:",omitzero"`
	Target   string `json:",omitzero"` // of a link
	Modified int64  `json:",omitzero"` // of a file, in seconds
}

func (k *Keeper) inventory() (map[string]item, error) {
	items := map[string]item{}
	return items, k.layout.Walk(func(path string, entry fs.DirEntry) error {
		switch {
		case entry.Type() == fs.ModeSymlink:
			if target, err := os.Readlink(k.path(path)); err == nil { // otherwise it has just gone
				items[path] = item{Target: target}
			}
		case !entry.IsDir():
			info, err := entry.Info()
			if err == nil {
				items[path] = item{Modified: info.ModTime().Unix()}
			}
			return disk.IgnoreMissing(err)
		case filepath.Dir(path) == k.layout.Folders:
			items[path] = item{Folder: true}
			return fs.SkipDir
		}
		return nil
	})
}

// put stores a whole file durably, or not at all.
func (k *Keeper) put(path string, content io.Reader, modified time.Time) error {
	file, err := os.CreateTemp(k.path(k.layout.Incoming), "")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if err := cmp.Or(os.Chtimes(file.Name(), modified, modified), file.Sync(), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	return cmp.Or(os.Rename(file.Name(), path), disk.SyncParents(path))
}

func (k *Keeper) stamp(dir string, stamp uint64) error {
	return k.put(filepath.Join(dir, stampName), strings.NewReader(strconv.FormatUint(stamp, 10)), time.Time{})
}

// writePiece writes in place, so that what the file has in common with the leader's is never absent.
// The piece that reaches size cuts off the rest.
func writePiece(path string, piece []byte, offset, size int64) error {
	flags := os.O_WRONLY
	if offset == 0 {
		flags |= os.O_CREATE
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err = file.WriteAt(piece, offset); err == nil && offset+int64(len(piece)) == size {
		err = file.Truncate(size)
	}
	if err := cmp.Or(err, file.Sync()); err != nil || offset > 0 {
		return err
	}
	return disk.SyncParents(path)
}

// remove takes an emptied directory too, since a store reads one as "nothing was ever here".
func remove(path string) error {
	err := os.RemoveAll(path)
	_ = os.Remove(filepath.Dir(path)) // it fails unless that is empty
	return err
}
