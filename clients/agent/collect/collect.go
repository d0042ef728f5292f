// Package collect packs the files that a container hands in as its results.
package collect

import (
	"archive/tar"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// Choice says which files of a directory are wanted.
type Choice struct {
	Patterns []string  // a directory that matches stands for all below it
	After    time.Time // if set, a file must have changed since
}

// CheckPatterns refuses what [Pack] could never use, so that no work is done for nothing.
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

// Existing counts the files that match already, and returns the After that leaves them out until
// they change. That is the time of their last change, so no two machines' clocks need to agree.
func Existing(dir string, patterns []string) (files int, after time.Time) {
	m := matcher{answered: func() {}}
	_ = m.walk(dir, patterns, func(name string) error { // what cannot be listed now is not left out
		files, after = files+1, latest(after, m.lastChange(name))
		return nil
	})
	// File systems keep time in steps, and a change within the same step would not show.
	step := 20 * time.Millisecond
	if after.Nanosecond() == 0 {
		step = time.Second
	}
	time.Sleep(min(time.Until(after.Add(step)), step))
	return files, after
}

// Outcome is what [Pack] has done.
type Outcome struct {
	Files int
	// Skipped tells of the first match that could not be read. The archive is whole without it.
	Skipped error
}

// Pack writes the chosen files of dir as a tar archive, which is of no use after an error.
// It calls answered as it goes, so that a slow file system can be told from a hung one.
func Pack(w io.Writer, dir string, choice Choice, maxBytes int64, answered func()) (Outcome, error) {
	p := packer{matcher: matcher{answered: answered}, tar: tar.NewWriter(w), after: choice.After, limit: maxBytes}
	err := p.walk(dir, choice.Patterns, p.add)
	if err == nil {
		err = p.tar.Close()
	}
	return Outcome{Files: p.files, Skipped: p.skipped}, err
}

type packer struct {
	matcher
	tar         *tar.Writer
	after       time.Time
	files       int
	size, limit int64
}

// add stores a link to a file as that file. A link to a directory, a pipe or a socket has no content to store.
func (p *packer) add(name string) error {
	if p.isOld(name) {
		return nil
	}
	if info, err := p.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil
	}
	file, err := p.openFile(name)
	if err != nil {
		p.skip(name, err)
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if p.size += info.Size(); p.size > p.limit {
		return fmt.Errorf("with %.200q they come to %d bytes, and this node's limit is %d (the agent's --max-results)", name, p.size, p.limit)
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: info.Size(), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	if err := p.tar.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(p, file, info.Size()); err != nil {
		return fmt.Errorf("read %.200q: %w", name, err)
	}
	p.files++
	return nil
}

// isOld compares in milliseconds, which is all that the server keeps.
func (p *packer) isOld(name string) bool {
	if p.after.IsZero() {
		return false
	}
	changed := p.lastChange(name)
	return !changed.IsZero() && changed.UnixMilli() <= p.after.UnixMilli()
}

func (p *packer) Write(content []byte) (int, error) {
	p.answered()
	return p.tar.Write(content)
}
