package workspace

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
)

// CheckPatterns refuses what [Collect] could never use, so that no work is done for nothing.
func CheckPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if !filepath.IsLocal(pattern) {
			return fmt.Errorf("cannot collect %.200q: a pattern must be relative, and stay inside the directory where the command starts", pattern)
		}
		if !doublestar.ValidatePattern(path.Clean(pattern)) {
			return fmt.Errorf("cannot collect %.200q: a bracket or a brace is not closed", pattern)
		}
	}
	return nil
}

// Collection is the outcome of [Collect].
type Collection struct {
	Files int
	// Skipped tells of the first match that was left out. The archive is whole without it.
	Skipped error
}

// Collect writes the files in dir that match, and all below the directories that match, as a tar
// archive. It reads only what the owner could. After an error the archive is of no use.
func Collect(w io.Writer, owner account.Account, dir string, patterns []string, limit int64) (Collection, error) {
	c := collector{tar: tar.NewWriter(w), limit: limit, seen: map[string]bool{}}
	err := owner.Do(func() (err error) {
		if c.root, err = os.OpenRoot(dir); err != nil {
			return err
		}
		defer c.root.Close()
		for _, pattern := range patterns {
			visit := func(name string, _ fs.DirEntry) error { return c.addTree(name) }
			if err := doublestar.GlobWalk(patientFS{c.root}, path.Clean(pattern), visit, doublestar.WithNoFollow()); err != nil {
				return err
			}
		}
		return c.tar.Close()
	})
	return c.Collection, err
}

// patientFS opens without blocking, so that a named pipe cannot hold the agent up.
type patientFS struct{ root *os.Root }

func (p patientFS) Open(name string) (fs.File, error) { return p.open(name) }

func (p patientFS) Stat(name string) (fs.FileInfo, error) { return p.root.Stat(name) }

func (p patientFS) open(name string) (*os.File, error) {
	return p.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
}

type collector struct {
	Collection
	root  *os.Root
	tar   *tar.Writer
	limit int64
	size  int64
	seen  map[string]bool
}

func (c *collector) addTree(top string) error {
	return fs.WalkDir(patientFS{c.root}, top, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			c.skip(name, err)
			return nil
		case c.seen[name] && entry.IsDir():
			return fs.SkipDir
		case c.seen[name]:
			return nil
		case len(c.seen) == maxEntries:
			return fmt.Errorf("more than %d files match", maxEntries)
		}
		if c.seen[name] = true; entry.IsDir() {
			return nil
		}
		return c.addFile(name)
	})
}

func (c *collector) skip(name string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	c.Skipped = cmp.Or(c.Skipped, fmt.Errorf("%.200q was left out: %w", name, err))
}

// addFile stores a link to a file as that file. A link to a directory, a pipe or a socket has no content to store.
func (c *collector) addFile(name string) error {
	if info, err := c.root.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil
	}
	file, err := patientFS{c.root}.open(name)
	if err != nil {
		c.skip(name, err)
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if c.size += info.Size(); c.size > c.limit {
		return fmt.Errorf("with %.200q they come to %d bytes, and this node's limit is %d (the agent's --max-results)", name, c.size, c.limit)
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: info.Size(), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	if err := c.tar.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(c.tar, file, info.Size()); err != nil {
		return fmt.Errorf("read %.200q: %w", name, err)
	}
	c.Files++
	return nil
}
