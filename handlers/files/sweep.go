package files

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/disk"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// item is what expires as one: an upload, or all of an application's results.
type item struct {
	upload string
	app    ids.App
	size   int64
	usedAt time.Time
}

// sweep removes what is too old, and then the least recently used until the store is within its
// limit and every user has room for more.
func (s *Store) sweep(now time.Time, inUse map[cluster.UserFile]bool) error {
	if err := errors.Join(s.touchAll(inUse, now), s.results.Purge()); err != nil {
		return err
	}
	items, err := s.items()
	if err != nil {
		return err
	}
	var total int64
	byUser := map[string]int64{}
	for _, it := range items {
		total += it.size
		byUser[filepath.Dir(it.upload)] += it.size
	}
	var failures []error
	waiting := sync.OnceValues(s.waitingSince)
	for _, it := range items {
		user := filepath.Dir(it.upload)
		isCrowded := total > s.limits.MaxBytes || it.upload != "" && byUser[user] > s.folderLimit()/2
		if !isCrowded && now.Sub(it.usedAt) <= s.limits.MaxAge {
			continue
		}
		submitted, err := waiting()
		if err != nil {
			return err
		}
		needed := now
		if at, isWaiting := submitted[user]; isWaiting {
			needed = at
		}
		isRemoved, err := s.remove(it, needed.Add(-grace))
		if failures = append(failures, err); isRemoved {
			total -= it.size
			byUser[user] -= it.size
		}
	}
	s.mu.Lock()
	clear(s.used)
	s.mu.Unlock()
	return errors.Join(failures...)
}

// touchAll keeps the files that live applications name. They age from when the last one settles.
func (s *Store) touchAll(inUse map[cluster.UserFile]bool, now time.Time) error {
	for file := range inUse {
		if path, err := s.uploadPath(file.User, file.SHA256); err == nil {
			if err := disk.IgnoreMissing(s.touch(path, now)); err != nil {
				return err
			}
		}
	}
	return nil
}

// waitingSince returns, by user's folder, the earliest submission that still waits for its master.
// That master may yet name any file that was uploaded for it.
func (s *Store) waitingSince() (map[string]time.Time, error) {
	apps, err := s.history.Apps(ids.App{}, math.MaxInt, record.AppFilter{Unsettled: true, Match: func(app record.Heading) bool {
		return app.State == record.AppSubmitted || app.State == record.AppAccepted
	}})
	since := map[string]time.Time{}
	for _, app := range apps { // newest first
		since[s.folderOf(app.User)] = app.SubmittedAt.UTC()
	}
	return since, err
}

// items lists the store's content, least recently used first.
func (s *Store) items() ([]item, error) {
	folders, err := s.results.Folders()
	if err != nil {
		return nil, err
	}
	var items []item
	for _, folder := range folders {
		items = append(items, item{app: folder.App, size: folder.Size, usedAt: folder.Written})
	}
	users, err := os.ReadDir(s.uploads)
	if err != nil {
		return nil, err
	}
	for _, user := range users {
		if !user.IsDir() {
			continue
		}
		files, _, err := disk.List(filepath.Join(s.uploads, user.Name()))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			path := filepath.Join(s.uploads, user.Name(), file.Name())
			items = append(items, item{upload: path, size: disk.Footprint(file.Size()), usedAt: file.ModTime()})
		}
	}
	slices.SortStableFunc(items, func(a, b item) int { return a.usedAt.Compare(b.usedAt) })
	return items, nil
}

// remove deletes an item unless it has been needed since a given time.
func (s *Store) remove(it item, since time.Time) (isRemoved bool, err error) {
	if it.upload != "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		if info, err := os.Stat(it.upload); err != nil || info.ModTime().After(since) {
			return false, err
		}
		err = os.Remove(it.upload)
		return err == nil, err
	}
	app, err := s.history.App(it.app)
	if !refusal.NotFound.Is(err) && (err != nil || !app.Settled || app.EndedAt.UTC().After(since)) {
		return false, err
	}
	if err := s.results.Retire(it.app, app.EndedAt); err != nil {
		return false, err
	}
	return true, s.results.Purge()
}
