package collect

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

const maxMatches = 1_000_000

// Tree reads a directory that a container has filled. No link leads out of it, and no named pipe holds its reader up.
type Tree struct{ Root *os.Root }

// Open makes a tree an [fs.FS].
func (t Tree) Open(name string) (fs.File, error) { return t.OpenFile(name) }

// Stat follows links, and opens nothing.
func (t Tree) Stat(name string) (fs.FileInfo, error) { return t.Root.Stat(name) }

// OpenFile opens for reading.
func (t Tree) OpenFile(name string) (*os.File, error) {
	return t.Root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
}

// lastChange is the later of a link's and its target's. Unlike the time of modification, no program can set it back.
func (t Tree) lastChange(name string) (last time.Time) {
	for _, stat := range []func(string) (fs.FileInfo, error){t.Root.Lstat, t.Root.Stat} {
		if info, err := stat(name); err == nil {
			last = latest(last, changeTime(info))
		}
	}
	return last
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// matcher finds the files that patterns name.
type matcher struct {
	Tree
	answered func()
	seen     map[string]bool
	skipped  error
}

func (m *matcher) Open(name string) (fs.File, error) {
	defer m.answered()
	return m.Tree.Open(name)
}

// walk visits each match that is not a directory once.
func (m *matcher) walk(dir string, patterns []string, visit func(name string) error) (err error) {
	if m.Root, err = os.OpenRoot(dir); err != nil {
		return err
	}
	defer m.Root.Close()
	m.seen = map[string]bool{}
	for _, pattern := range patterns {
		pattern = path.Clean(pattern)
		// A search passes over what it cannot enter, which must not happen in silence to what the pattern spells out.
		spelt, _ := doublestar.SplitPattern(pattern + "/")
		if _, err := m.Stat(spelt); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			m.skip(spelt, err)
			continue
		}
		below := func(name string, _ fs.DirEntry) error { return m.walkBelow(name, visit) }
		if err := doublestar.GlobWalk(m, pattern, below, doublestar.WithNoFollow()); err != nil {
			return err
		}
	}
	return nil
}

func (m *matcher) walkBelow(top string, visit func(name string) error) error {
	return fs.WalkDir(m, top, func(name string, entry fs.DirEntry, err error) error {
		switch m.answered(); {
		case err != nil && entry != nil: // a directory that cannot be listed
			m.skip(name, err)
			return nil
		case m.seen[name] && err == nil && entry.IsDir():
			return fs.SkipDir
		case m.seen[name]:
			return nil
		case len(m.seen) == maxMatches:
			return fmt.Errorf("more than %d files match", maxMatches)
		}
		if m.seen[name] = true; err == nil && entry.IsDir() {
			return nil
		}
		return visit(name)
	})
}

func (m *matcher) skip(name string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	m.skipped = cmp.Or(m.skipped, fmt.Errorf("%.200q was left out: %w", name, err))
}
