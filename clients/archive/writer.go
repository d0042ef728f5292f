package archive

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// MaxDepth bounds the directories that one entry can bring into being.
const MaxDepth = 128

type entry struct {
	name     string
	mode     fs.FileMode
	modified time.Time
	size     int64
	link     string
	hard     bool
}

// writer creates entries below a root. A symbolic link may point anywhere, as those of a
// virtualenv do, but the root never follows one out.
type writer struct {
	root    *os.Root // nil only checks the entries
	limits  Limits
	bytes   int64
	entries int
	parent  string // the directory last made sure of
}

func (w *writer) add(e entry, content io.Reader) error {
	name := path.Clean(e.name)
	switch {
	case !filepath.IsLocal(name):
		return fmt.Errorf("entry %q would land outside the directory: pack the archive with relative paths", e.name)
	case strings.Count(name, "/") >= MaxDepth:
		return fmt.Errorf("%w: an entry lies more than %d directories deep", ErrLimit, MaxDepth)
	case e.size < 0 || e.size > w.limits.Bytes-w.bytes:
		return fmt.Errorf("%w: with %q it unpacks to more than %d bytes", ErrLimit, e.name, w.limits.Bytes)
	case e.mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
		return fmt.Errorf("entry %q is a device, pipe or socket: leave it out of the archive", e.name)
	case w.entries >= w.limits.Entries:
		return fmt.Errorf("%w: it has more than %d entries", ErrLimit, w.limits.Entries)
	}
	w.bytes += e.size
	w.entries++
	e.name = name
	if err := w.create(e, content); err != nil {
		return fmt.Errorf("unpack %q: %w", name, err)
	}
	return nil
}

func (w *writer) create(e entry, content io.Reader) error {
	if w.root == nil {
		if _, err := io.Copy(io.Discard, content); err != nil {
			return unreadable(err)
		}
		return nil
	}
	if e.name == "." { // the target itself is not the archive's to change
		return nil
	}
	if e.hard && path.Clean(e.link) == e.name { // how tar stores a file that it was given twice
		_, err := w.root.Lstat(e.name)
		return err
	}
	if e.mode.IsDir() {
		if err := w.root.MkdirAll(e.name, 0o755); err != nil {
			return err
		}
		return w.root.Chmod(e.name, e.mode.Perm()|0o700)
	}
	if parent := path.Dir(e.name); parent != w.parent {
		if err := w.root.MkdirAll(parent, 0o755); err != nil {
			return err
		}
		w.parent = parent
	}
	if err := w.createNew(e, content); !errors.Is(err, fs.ErrExist) {
		return err
	}
	// Replacing, not overwriting, keeps the write from going through a link.
	if err := w.root.Remove(e.name); err != nil {
		return err
	}
	return w.createNew(e, content)
}

func (w *writer) createNew(e entry, content io.Reader) error {
	switch {
	case e.hard:
		return w.root.Link(path.Clean(e.link), e.name)
	case e.mode&fs.ModeSymlink != 0:
		return w.root.Symlink(e.link, e.name)
	default:
		return w.createFile(e, content)
	}
}

func (w *writer) createFile(e entry, content io.Reader) error {
	file, err := w.root.OpenFile(e.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content) // both formats' readers stop at the stated size
	if err := errors.Join(err, file.Chmod(e.mode.Perm()|0o600), file.Close()); err != nil {
		return errors.Join(err, w.root.Remove(e.name)) // a cut file must not pass for a whole one
	}
	return w.root.Chtimes(e.name, e.modified, e.modified)
}
