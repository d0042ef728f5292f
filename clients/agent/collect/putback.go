package collect

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
)

var errTaken = errors.New("a file of that name has been written there meanwhile")

// putBack makes an entry of the view appear whole in the real directory, and leaves it in the view too.
// What has been written there meanwhile is someone else's work, and gives way only to a file that the job has named.
func (s *Selection) putBack(f newFile, isMatch bool) (err error) {
	defer s.answered()
	target := s.view.real(f.path)
	there, err := os.Lstat(target)
	exists := err == nil
	switch {
	case f.info.IsDir():
		return os.MkdirAll(target, f.info.Mode().Perm()|0o700)
	case exists && s.isPutBack(f, target, there): // an earlier agent got this far
		return nil
	case exists && !isMatch && s.view.hasChanged(there):
		return errTaken
	}
	temp := filepath.Join(filepath.Dir(target), ".bobbin-"+rand.Text())
	defer func() {
		if err != nil {
			_ = os.Remove(temp) // it may never have been made
		}
	}()
	if err := s.duplicate(f, temp); err != nil {
		return err
	}
	if !exists && !isMatch { // another container may be putting back the same name just now
		claim, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_ = claim.Close() // it is about to be replaced
	}
	return os.Rename(temp, target)
}

func (s *Selection) isPutBack(f newFile, target string, there os.FileInfo) bool {
	if link := s.view.realLink(f); link != "" {
		theirs, _ := os.Readlink(target)
		return link == theirs
	}
	return os.SameFile(there, f.info)
}

func (s *Selection) duplicate(f newFile, to string) error {
	if link := s.view.realLink(f); link != "" {
		return os.Symlink(link, to)
	}
	if os.Link(f.path, to) == nil {
		return nil
	}
	return copyFile(f.path, to, f.info, s.answered) // it is another file system
}

// realLink returns what a link is to hold in the real directory, or "" if the file is none.
func (l *layer) realLink(f newFile) string {
	if f.info.Mode().IsRegular() {
		return ""
	}
	link, _ := os.Readlink(f.path)
	if name, err := filepath.Rel(l.dir, link); err == nil && filepath.IsLocal(name) {
		return filepath.Join(l.Real, name)
	}
	return link
}
