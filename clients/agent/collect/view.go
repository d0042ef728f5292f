package collect

import (
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	maxLinkHops = 40
	// maxSnapshotBytes holds that of the largest copy. The file is the container's, and could be anything.
	maxSnapshotBytes = 32 * maxCopyEntries
)

var errOutside = errors.New("it links outside the directory")

// A View is what a container has in place of a directory that others write to as well, so that every
// new file in it is the container's own work. It is an overlay on the directory, or else a copy of it.
type View struct {
	Real string // the directory, with no link in its path
	Home string // holds the overlay's upper layer, or the copy
	Made time.Time
	// PrefersCopy says that the container could change files there which an overlay would not let it.
	PrefersCopy bool
}

// Upper returns the directory in which an overlay keeps all that is written.
func (v *View) Upper() string { return filepath.Join(v.Home, "upper") }

func (v *View) copyDir() string { return filepath.Join(v.Home, "copy", filepath.Base(v.Real)) }

// snapshotFile exists once the copy is whole.
func (v *View) snapshotFile() string { return filepath.Join(v.Home, "copied") }

// layer is where the files of a view lie once its container has ended.
type layer struct {
	*View
	dir    string   // stands for the real directory
	top    string   // holds all that was written: for a copy, what went to its parent too
	copied Snapshot // nil for an overlay
}

func (v *View) open() (*layer, error) {
	file, err := os.OpenFile(v.snapshotFile(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return &layer{View: v, dir: v.Upper(), top: v.Upper()}, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	l := &layer{View: v, dir: v.copyDir(), top: filepath.Dir(v.copyDir())}
	return l, gob.NewDecoder(io.LimitReader(file, maxSnapshotBytes)).Decode(&l.copied)
}

// real returns the path that a path in the layer stands for.
func (l *layer) real(path string) string {
	name, _ := filepath.Rel(l.dir, path) // both are absolute
	return filepath.Join(l.Real, name)
}

// isUnchanged reports whether an entry is as the container found it. An overlay takes in whatever is opened for writing.
func (l *layer) isUnchanged(path string, info fs.FileInfo) bool {
	if l.copied != nil {
		return l.copied.isUnchanged(path, info)
	}
	there, err := os.Lstat(l.real(path))
	return err == nil && isAlike(there, info) && !l.hasChanged(there)
}

// hasChanged reports whether an entry of the real directory is newer than the view.
func (l *layer) hasChanged(there fs.FileInfo) bool { return changeTime(there).After(l.Made) }

func isAlike(a, b fs.FileInfo) bool {
	return a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// isOld reports whether the container has touched neither a name nor what it links to.
func (l *layer) isOld(name string) bool {
	isOld := func(name string) bool {
		path := filepath.Join(l.dir, name)
		info, err := os.Lstat(path)
		return err != nil || l.isUnchanged(path, info)
	}
	if parent, err := l.resolve(filepath.Dir(name)); err != nil || !isOld(filepath.Join(parent, filepath.Base(name))) {
		return false
	}
	target, err := l.resolve(name)
	return err != nil || isOld(target)
}

// resolve follows the links in a name as the container would have.
func (l *layer) resolve(name string) (string, error) {
	resolved, rest := ".", name
	for hops := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, part)
		if !filepath.IsLocal(next) {
			return "", errOutside
		}
		target, err := os.Readlink(filepath.Join(l.dir, next))
		if errors.Is(err, fs.ErrNotExist) && l.copied == nil {
			target, err = os.Readlink(filepath.Join(l.Real, next))
		}
		if err != nil {
			resolved = next
			continue
		}
		if hops++; hops > maxLinkHops {
			return "", syscall.ELOOP
		}
		if filepath.IsAbs(target) {
			if resolved, target = ".", l.relative(target); target == "" {
				return "", errOutside
			}
		}
		rest = target + "/" + rest
	}
	return resolved, nil
}

// relative returns the name that an absolute path has in the view, or "".
func (l *layer) relative(path string) string {
	for _, dir := range []string{l.dir, l.Real} {
		if name, isInside := strings.CutPrefix(path+"/", dir+"/"); isInside {
			return "./" + name
		}
	}
	return ""
}

// inLayer applies a tree's method to what a name leads to. A new link may lead to a file that only the real directory has.
func inLayer[T any](l *layer, tree Tree, name string, method func(Tree, string) (T, error)) (none T, err error) {
	resolved, err := l.resolve(name)
	if err != nil {
		return none, err
	}
	found, err := method(tree, resolved)
	if !errors.Is(err, fs.ErrNotExist) || l.isOld(name) {
		return found, err
	}
	if info, statErr := os.Stat(filepath.Join(l.Real, resolved)); statErr != nil || info.IsDir() {
		return none, err
	}
	root, err := os.OpenRoot(l.Real)
	if err != nil {
		return none, err
	}
	defer root.Close()
	return method(Tree{root}, resolved)
}
