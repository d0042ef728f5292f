package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/core/disk"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/handlers/shelf"
)

// appLimit is the most that one application keeps, so that it cannot push out all the others.
func (s *Store) appLimit() int64 { return s.limits.MaxBytes / 2 }

// sweep brings the store within its limits. Settled applications go whole, oldest first.
// Only if that is not enough do the others lose their oldest output.
func (s *Store) sweep(now time.Time) error {
	s.unswept.Store(0)
	if err := s.shelf.Purge(); err != nil {
		return err
	}
	folders, err := s.shelf.Folders()
	if err != nil {
		return err
	}
	var total int64
	for _, folder := range folders {
		total += min(folder.Size, s.appLimit())
	}
	var kept []shelf.Folder
	var failures []error
	for _, folder := range folders {
		if total > s.limits.MaxBytes || now.Sub(folder.Written) > s.limits.MaxAge {
			isRemoved, err := s.remove(folder.App)
			if failures = append(failures, err); isRemoved {
				total -= min(folder.Size, s.appLimit())
				continue
			}
		}
		kept = append(kept, folder)
	}
	share := fairShare(kept, s.appLimit(), s.limits.MaxBytes)
	for _, folder := range kept {
		if folder.Size > share {
			failures = append(failures, s.shrink(folder.App, share))
		}
	}
	return errors.Join(failures...)
}

// fairShare returns the size, at most limit, to which the largest folders must come down for all to fit.
func fairShare(folders []shelf.Folder, limit, room int64) int64 {
	sizes := make([]int64, len(folders))
	for i, folder := range folders {
		sizes[i] = min(folder.Size, limit)
	}
	slices.Sort(sizes)
	for i, size := range sizes {
		if share := room / int64(len(sizes)-i); size > share {
			return share
		}
		room -= size
	}
	return limit
}

// remove deletes an application's output, unless it has not settled or is being read.
func (s *Store) remove(id ids.App) (isRemoved bool, err error) {
	app, err := s.history.App(id)
	if !refusal.NotFound.Is(err) && (err != nil || !app.Settled) {
		return false, err
	}
	isRemoved, err = s.retireIfIdle(id, app.EndedAt)
	return isRemoved, errors.Join(err, s.shelf.Purge())
}

func (s *Store) retireIfIdle(id ids.App, ended record.Time) (isRetired bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.journals[id] != nil {
		return false, nil
	}
	err = s.shelf.Retire(id, ended)
	return err == nil, err
}

func (s *Store) shrink(id ids.App, size int64) error {
	j, err := s.acquire(id)
	if refusal.NotFound.Is(err) {
		_, err = s.remove(id)
		return err
	} else if err != nil {
		return err
	}
	defer j.release()
	return j.shrink(size)
}

// shrink deletes the oldest files until the rest fit in target, or are needed.
func (j *journal) shrink(target int64) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	files, size, err := disk.List(j.dir)
	if err != nil {
		return err
	}
	sent, _ := j.news.slowest()
	var blocks []fs.FileInfo
	segments := map[segment]fs.FileInfo{}
	for _, file := range files {
		if s, ok := parseSegment(file.Name()); ok {
			segments[s] = file
		} else if strings.HasPrefix(file.Name(), blockPrefix) { // a mirror keeps a file of its own here
			blocks = append(blocks, file)
		}
	}
	var failures []error
	remove := func(file fs.FileInfo) {
		size -= disk.Footprint(file.Size())
		failures = append(failures, disk.IgnoreMissing(os.Remove(filepath.Join(j.dir, file.Name()))))
	}
	for size > target && len(j.segments) > 1 && j.segments[1].start.streamed <= sent-j.store.tail {
		oldest := segments[j.segments[0]]
		if j.segments = j.segments[1:]; oldest == nil {
			continue
		}
		// A block is written before the entries that point to it, so older blocks go with the segment.
		for ; len(blocks) > 0 && blocks[0].ModTime().Before(oldest.ModTime()); blocks = blocks[1:] {
			remove(blocks[0])
		}
		remove(oldest)
	}
	for ; size > target && len(blocks) > 0 && sent == nobody; blocks = blocks[1:] {
		remove(blocks[0])
	}
	return errors.Join(failures...)
}

// SetAside moves applications' output from the store in dir, which is not open, to the directory
// aside. It is for a database that has gone back in time, which would otherwise find its running
// applications' journals already past the containers that it is about to grant.
func SetAside(dir, aside string, apps []ids.App) error {
	for _, id := range apps {
		folder := filepath.Join(dir, id.String())
		if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := os.MkdirAll(aside, 0o700); err != nil {
			return err
		}
		if err := os.Rename(folder, filepath.Join(aside, id.String())); err != nil {
			return err
		}
	}
	return nil
}
