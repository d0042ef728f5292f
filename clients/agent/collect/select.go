package collect

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/archive"
)

var errTooDeep = fmt.Errorf("it lies more than %d directories deep", archive.MaxDepth)

// Selection is what a container has to hand in.
type Selection struct {
	matcher
	choice Choice
	// The patterns' matches must all be handed in. The extras, which are the other new files, may be left out.
	matches, extras []file
	leftOut         leftOut
	notPutBack      error
}

// Found sums up a selection.
type Found struct {
	Anything        bool // to pack or to say
	Matches, Extras bool
	// NotPutBack tells of the first file that is an extra because the real directory would not take it.
	NotPutBack error
}

type file struct {
	name   string
	size   int64
	isLink bool // it is stored as a link
}

// Select finds the chosen files of dir, and puts back what is to be put back.
// It and [Selection.Pack] call answered as they go, so that a slow file system can be told from a hung one.
func Select(dir string, choice Choice, answered func()) (*Selection, error) {
	s := &Selection{matcher: matcher{dir: dir, answered: answered}, choice: choice}
	if choice.View != nil {
		var err error
		if s.view, err = choice.View.open(); err != nil {
			return nil, err
		}
		s.dir = s.view.dir
	}
	if len(choice.Patterns) > 0 {
		if err := s.within(func() error { return s.walk(choice.Patterns, s.addMatch) }); err != nil {
			return nil, err
		}
	}
	if !choice.KeepNew && !choice.PutBack {
		return s, nil
	}
	for _, f := range s.newFiles() {
		s.addNew(f)
	}
	slices.SortStableFunc(s.extras, func(a, b file) int { return cmp.Compare(a.size, b.size) })
	return s, nil
}

// Found returns what there is to hand in.
func (s *Selection) Found() Found {
	anything := len(s.matches)+len(s.extras)+s.leftOut.files > 0 || s.skipped != nil
	return Found{Anything: anything, Matches: len(s.matches) > 0, Extras: len(s.extras) > 0, NotPutBack: s.notPutBack}
}

// addMatch takes a link to a file for that file. A link to a directory, a pipe or a socket has no content to store.
func (s *Selection) addMatch(name string) error {
	if s.isOld(name) {
		return nil
	}
	switch info, err := s.Stat(name); {
	case err != nil:
		s.skip(name, err)
	case isTooDeep(name):
		s.skip(name, errTooDeep)
	case info.Mode().IsRegular():
		s.matches = append(s.matches, file{name: name, size: info.Size()})
	}
	return nil
}

func (s *Selection) isOld(name string) bool {
	if s.view != nil {
		return s.view.isOld(name)
	}
	if s.choice.After.IsZero() {
		return false
	}
	changed := s.lastChange(name) // in milliseconds, which is all that the server keeps
	return !changed.IsZero() && changed.UnixMilli() <= s.choice.After.UnixMilli()
}

// newFile is an entry that the container has made or changed.
type newFile struct {
	path string
	info fs.FileInfo
}

// newFiles returns them in the order for putting them back: each after its directory.
func (s *Selection) newFiles() []newFile {
	top, isUnchanged := s.dir, s.choice.Given.isUnchanged
	if s.view != nil {
		top, isUnchanged = s.view.top, s.view.isUnchanged
	}
	var found []newFile
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error { // it notes every error
		s.answered()
		f := newFile{path: path}
		if err == nil {
			f.info, err = entry.Info()
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			s.leftOut.add(file{name: s.nameOf(path)}, err)
		case f.info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0: // such as an overlay's mark of a removal
		case !isUnchanged(path, f.info):
			found = append(found, f)
		}
		return nil
	})
	return found
}

func (s *Selection) nameOf(path string) string {
	name, _ := filepath.Rel(s.dir, path) // both are absolute
	return filepath.ToSlash(name)
}

func (s *Selection) addNew(found newFile) {
	f := file{name: s.nameOf(found.path), size: found.info.Size(), isLink: !found.info.Mode().IsRegular()}
	isMatch := s.seen[f.name]
	if s.choice.PutBack {
		err := s.putBack(found, isMatch)
		if err == nil || isMatch {
			return
		}
		s.notPutBack = cmp.Or(s.notPutBack, fmt.Errorf("%.200q could not be put into %.200q: %w", f.name, s.view.Real, cause(err)))
	}
	switch {
	case isMatch || !s.choice.KeepNew || found.info.IsDir():
	case !filepath.IsLocal(f.name):
		s.leftOut.add(f, errors.New("it lies outside the directory where the command started"))
	case isTooDeep(f.name):
		s.leftOut.add(f, errTooDeep)
	case len(s.matches)+len(s.extras) >= maxMatches:
		s.leftOut.add(f, fmt.Errorf("results hold at most %d files", maxMatches))
	default:
		s.extras = append(s.extras, f)
	}
}

// isTooDeep reports whether a client would refuse to unpack the name.
func isTooDeep(name string) bool { return strings.Count(name, "/") >= archive.MaxDepth }
