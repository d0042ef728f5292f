// Package disk holds the few calls on files and directories that every store needs.
package disk

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
)

// Retired is the name that a store gives to a folder while it deletes it.
const Retired = "retired"

// Sync makes a file's content, or a directory's list of names, durable.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// SyncParents makes a new name durable, in a directory that may be new too.
func SyncParents(path string) error {
	dir := filepath.Dir(path)
	return errors.Join(Sync(dir), Sync(filepath.Dir(dir)))
}

// Replace puts at path, durably and for its owner alone, what fill writes. If that fails, path stays as it is.
func Replace(path string, fill func(*os.File) error) error {
	dir := filepath.Dir(path)
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it only removes a temporary file
	if err := fill(pending.File); err != nil {
		return err
	}
	return cmp.Or(pending.CloseAtomicallyReplace(), Sync(dir))
}

// Move takes a name from one directory to another, which it makes. It does nothing if there is no such name.
func Move(name, from, to string) error {
	if _, err := os.Lstat(filepath.Join(from, name)); err != nil {
		return IgnoreMissing(err)
	}
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	return os.Rename(filepath.Join(from, name), filepath.Join(to, name))
}

// RemoveLeftovers frees the room of what a crash left in dir under names that match the pattern.
func RemoveLeftovers(dir, pattern string) {
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for _, name := range names {
		_ = os.RemoveAll(filepath.Join(dir, name)) // the next start tries again
	}
}

// Open is [os.Open] for a caller that also needs the file's size or time.
func Open(path string) (*os.File, fs.FileInfo, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// IgnoreMissing returns nil for an error that says that there is no such file.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// List returns a directory's files, least recently written first, and the room that they take.
func List(dir string) (files []fs.FileInfo, size int64, err error) {
	err = eachFile(dir, func(file fs.FileInfo) { files, size = append(files, file), size+Footprint(file.Size()) })
	slices.SortFunc(files, func(a, b fs.FileInfo) int {
		return cmp.Or(a.ModTime().Compare(b.ModTime()), cmp.Compare(a.Name(), b.Name()))
	})
	return files, size, err
}

// Measure returns the room that a directory's files take and when one was last written, in constant memory.
func Measure(dir string) (size int64, written time.Time, err error) {
	err = eachFile(dir, func(file fs.FileInfo) {
		if size += Footprint(file.Size()); file.ModTime().After(written) {
			written = file.ModTime()
		}
	})
	return size, written, err
}

// eachFile takes a missing directory for an empty one.
func eachFile(dir string, visit func(fs.FileInfo)) error {
	const page = 1024
	handle, err := os.Open(dir)
	if err != nil {
		return IgnoreMissing(err)
	}
	defer handle.Close()
	for {
		files, err := handle.Readdir(page)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, file := range files {
			visit(file)
		}
	}
}

// Footprint returns the room that a file takes, so that a million tiny ones count too.
func Footprint(size int64) int64 {
	const block = 4 << 10
	return (size/block + 1) * block
}
