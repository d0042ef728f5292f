package collect

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

const maxMatches = 1_000_000

// matcher finds the files that patterns name.
type matcher struct {
	tree     Tree
	answered func()
	seen     map[string]bool
	skipped  error
}

func (m *matcher) Open(name string) (fs.File, error) { return m.openFile(name) }

func (m *matcher) Stat(name string) (fs.FileInfo, error) {
	return inside(m.tree.Root, name, m.tree.Stat)
}

func (m *matcher) openFile(name string) (*os.File, error) {
	defer m.answered()
	return inside(m.tree.Root, name, m.tree.OpenFile)
}

// inside lets a root's method follow an absolute link that stays in the root, which by itself it refuses.
func inside[T any](root *os.Root, name string, method func(string) (T, error)) (T, error) {
	found, err := method(name)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return found, err
	}
	dir, dirErr := filepath.EvalSymlinks(root.Name())
	target, targetErr := filepath.EvalSymlinks(filepath.Join(root.Name(), name))
	if relative, relErr := filepath.Rel(dir, target); errors.Join(dirErr, targetErr, relErr) == nil && filepath.IsLocal(relative) {
		return method(relative)
	}
	return found, err
}

// walk visits each match that is not a directory once.
func (m *matcher) walk(dir string, patterns []string, visit func(name string) error) (err error) {
	if m.tree.Root, err = os.OpenRoot(dir); err != nil {
		return err
	}
	defer m.tree.Root.Close()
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

// lastChange is the later of a link's and its target's. Unlike the time of modification, no program can set it back.
func (m *matcher) lastChange(name string) (last time.Time) {
	for _, stat := range []func(string) (fs.FileInfo, error){m.tree.Root.Lstat, m.Stat} {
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
