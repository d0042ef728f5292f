package collect

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	maxCopyBytes   = 1 << 30
	maxCopyEntries = 100_000
)

// ErrTooLarge means that a directory is too large to copy for each container.
var ErrTooLarge = fmt.Errorf("it holds more than %d GiB or %d entries, which is too much to copy", maxCopyBytes>>30, maxCopyEntries)

// original is an entry of the real directory.
type original struct {
	name string
	info fs.FileInfo
}

// Copy makes the view a copy, and returns its directory. It leaves out what the caller cannot read, as well as sockets and devices.
func (v *View) Copy() (dir string, err error) {
	originals, err := v.listOriginals()
	if err != nil {
		return "", err
	}
	dir = v.copyDir()
	if _, err := os.Lstat(v.snapshotFile()); err == nil { // made for an earlier try at starting the command
		return dir, nil
	}
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil { // an earlier copy may have broken off
		return "", err
	}
	for _, o := range originals {
		err := copyEntry(filepath.Join(v.Real, o.name), filepath.Join(dir, o.name), o.info)
		if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	for _, o := range slices.Backward(originals) {
		if o.info.IsDir() { // filling it has changed its time
			_ = os.Chtimes(filepath.Join(dir, o.name), o.info.ModTime(), o.info.ModTime())
		}
	}
	var snapshot bytes.Buffer
	if err := gob.NewEncoder(&snapshot).Encode(TakeSnapshot(filepath.Dir(dir))); err != nil {
		return "", err
	}
	pending := v.snapshotFile() + ".pending"
	if err := os.WriteFile(pending, snapshot.Bytes(), 0o600); err != nil {
		return "", err
	}
	return dir, os.Rename(pending, v.snapshotFile())
}

// Containers returns the directory that holds the node's containers' own. It may lie in the real one, but is no part of the view.
func (v *View) Containers() string { return filepath.Dir(filepath.Dir(v.Home)) }

func (v *View) listOriginals() (originals []original, err error) {
	var size int64
	err = filepath.WalkDir(v.Real, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(v.Real, path) // both are absolute
		originals = append(originals, original{name, info})
		if size += info.Size(); size > maxCopyBytes || len(originals) > maxCopyEntries {
			return ErrTooLarge
		}
		if path == v.Containers() {
			return fs.SkipDir
		}
		return nil
	})
	return originals, err
}

func copyEntry(from, to string, info fs.FileInfo) error {
	switch info.Mode().Type() {
	case fs.ModeDir:
		return errors.Join(os.Mkdir(to, 0o700), os.Chmod(to, info.Mode().Perm()|0o700))
	case fs.ModeSymlink:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	case 0:
		return copyFile(from, to, info, func() {})
	default:
		return nil
	}
}

// copyFile makes a new file with the mode and the time of the old.
func copyFile(from, to string, info fs.FileInfo, answered func()) error {
	const step = 16 << 20
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	for err == nil {
		_, err = io.CopyN(target, source, step)
		answered()
	}
	if errors.Is(err, io.EOF) {
		err = target.Chmod(info.Mode().Perm())
	}
	return errors.Join(err, target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
