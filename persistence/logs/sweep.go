package logs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/pause"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/persistence/disk"
	"github.com/bobbin-cluster/bobbin/persistence/shelf"
)

const (
	sweepEvery = 10 * time.Minute
	// A sweep also runs whenever this fraction of the store's limit has been written.
	sweepFraction = 16
	// followerAllowance is how far what one user's followers have yet to read may go beyond the store's limit.
	followerAllowance = 64 << 20
)

// appLimit is the most that one application keeps, so that it cannot push out all the others.
func (s *Store) appLimit() int64 { return s.limits.MaxBytes / 2 }

// wrote counts new bytes on the disk.
func (s *Store) wrote(bytes int64) {
	if s.unswept.Add(bytes) >= s.limits.MaxBytes/sweepFraction {
		s.sweepSoon()
	}
}

func (s *Store) sweepSoon() {
	select {
	case s.sweepDue <- struct{}{}:
	default:
	}
}

func (s *Store) sweepWhenDue(ctx context.Context) {
	for wait := tidyEvery; pause.Until(ctx, s.sweepDue, wait) == nil; wait = sweepEvery {
		if err := s.sweep(time.Now()); err != nil {
			s.log.Error("old output cannot be removed", "error", err)
		}
	}
}

// sweep brings the store within its limits. The users who store the most give up the room.
func (s *Store) sweep(now time.Time) error {
	written := s.unswept.Swap(0)
	if err := s.shelf.Purge(); err != nil {
		return err
	}
	folders, err := s.shelf.Folders()
	if err != nil {
		return err
	}
	var failures []error
	var size int64
	folders = slices.DeleteFunc(folders, func(folder shelf.Folder) bool {
		if now.Sub(folder.Written) > s.limits.MaxAge {
			isRemoved, err := s.remove(folder.App)
			if failures = append(failures, err); isRemoved {
				return true
			}
		}
		size += folder.Size
		return false
	})
	limit := s.limitNow(size, written)
	if size <= limit { // it does not matter whose they are
		return errors.Join(append(failures, s.makeFit(folders, limit))...)
	}
	byUser, err := s.groupByUser(folders)
	var totals []int64
	for _, folders := range byUser {
		totals = append(totals, sum(s.sizesOf(folders)))
	}
	share := fairShare(totals, limit)
	for _, folders := range byUser {
		failures = append(failures, s.makeFit(folders, share))
	}
	return errors.Join(append(failures, err)...)
}

// groupByUser removes the folders of applications that history has dropped, which nobody can read.
func (s *Store) groupByUser(folders []shelf.Folder) (map[string][]shelf.Folder, error) {
	byUser := map[string][]shelf.Folder{}
	var failures []error
	for _, folder := range folders {
		app, err := s.history.App(folder.App)
		if err == nil {
			byUser[app.User] = append(byUser[app.User], folder)
		} else if refusal.NotFound.Is(err) {
			_, err = s.remove(folder.App)
		}
		failures = append(failures, err)
	}
	return byUser, errors.Join(failures...)
}

// makeFit brings folders, which are in order of age, down to a total. Settled applications go whole,
// oldest first. Only if that is not enough do the others lose their oldest output.
func (s *Store) makeFit(folders []shelf.Folder, room int64) error {
	var failures []error
	total := sum(s.sizesOf(folders))
	folders = slices.DeleteFunc(folders, func(folder shelf.Folder) bool {
		if total <= room {
			return false
		}
		isRemoved, err := s.remove(folder.App)
		if failures = append(failures, err); isRemoved {
			total -= min(folder.Size, s.appLimit())
		}
		return isRemoved
	})
	share := min(fairShare(s.sizesOf(folders), room), s.appLimit())
	for _, sparesUnread := range []bool{true, false} {
		total = 0
		for i := range folders {
			if folders[i].Size > share {
				failures = append(failures, s.shrink(&folders[i], share, sparesUnread))
			}
			total += folders[i].Size
		}
		if total <= s.limits.MaxBytes+followerAllowance {
			break
		}
	}
	return errors.Join(failures...)
}

// sizesOf returns the folders' sizes once each is within the limit of one application.
func (s *Store) sizesOf(folders []shelf.Folder) []int64 {
	sizes := make([]int64, len(folders))
	for i, folder := range folders {
		sizes[i] = min(folder.Size, s.appLimit())
	}
	return sizes
}

func sum(sizes []int64) (total int64) {
	for _, size := range sizes {
		total += size
	}
	return total
}

// fairShare returns the size to which the largest must come down for all to fit in room.
func fairShare(sizes []int64, room int64) int64 {
	slices.Sort(sizes)
	left := room
	for i, size := range sizes {
		if share := left / int64(len(sizes)-i); size > share {
			return share
		}
		left -= size
	}
	return room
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

// shrink brings a folder's size down towards target.
func (s *Store) shrink(folder *shelf.Folder, target int64, sparesUnread bool) error {
	j, err := s.acquire(folder.App)
	if refusal.NotFound.Is(err) {
		_, err = s.remove(folder.App)
		return err
	} else if err != nil {
		return err
	}
	defer j.release()
	sent := int64(nobody)
	if sparesUnread {
		sent, _ = j.news.slowest(s.patience)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	folder.Size, err = j.shrink(target, sent)
	j.isOverShare.Store(folder.Size > target)
	return err
}

// shrink deletes the oldest files until the rest fit in target, or are needed by a follower
// that has been sent only so much. It returns the size of the rest, and needs the journal's lock.
func (j *journal) shrink(target, sent int64) (int64, error) {
	files, size, err := disk.List(j.dir)
	if err != nil {
		return 0, err
	}
	var blocks []fs.FileInfo
	segments := map[segment]fs.FileInfo{}
	for _, file := range files {
		if s, ok := parseSegment(file.Name()); ok {
			segments[s] = file
		} else if strings.HasPrefix(file.Name(), blockPrefix) { // there are tallies too, and a mirror's own file
			blocks = append(blocks, file)
		}
	}
	var failures []error
	remove := func(file fs.FileInfo) {
		size -= disk.Footprint(file.Size())
		failures = append(failures, disk.IgnoreMissing(os.Remove(filepath.Join(j.dir, file.Name()))))
	}
	for size > target && len(j.segments) > 1 && j.segments[1].start.Streamed <= sent-j.store.tail {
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
	return size, errors.Join(failures...)
}

// SetAside moves applications' output from the store in dir, which is not open, to the directory
// aside. It is for a database that has gone back in time, which would otherwise find its running
// applications' journals already past the containers that it is about to grant.
func SetAside(dir, aside string, apps []ids.App) error {
	for _, id := range apps {
		if err := disk.Move(id.String(), dir, aside); err != nil {
			return err
		}
	}
	return nil
}
