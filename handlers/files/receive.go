package files

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/core/disk"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// checkEvery is how many bytes are received between checks of the limits.
const checkEvery = 1 << 20

// folderLimit bounds one user's uploads and one application's results, so that neither can crowd out all others.
func (s *Store) folderLimit() int64 { return s.limits.MaxBytes / 2 }

// CheckSize refuses a file that could never be stored.
func (s *Store) CheckSize(size int64) error {
	if limit := min(MaxSize, s.folderLimit()); size > limit {
		return refusal.TooLarge.New("file_too_large", "the file has %d bytes or more, and the limit is %d", size, limit)
	}
	return nil
}

// receive stores content at path durably, or not at all. Refusals call the path's folder by label.
func (s *Store) receive(path, label string, content io.Reader, check func() error) error {
	file, err := os.CreateTemp(s.incoming, "")
	if err != nil {
		return disk.Explain(err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	size, err := s.copyWithinLimits(file, content)
	if err == nil {
		err = check()
	}
	if err == nil {
		err = file.Sync()
	}
	if err == nil {
		err = s.install(file.Name(), path, label, size)
	}
	if err == nil {
		err = disk.SyncParents(path)
	}
	if err == nil {
		err = s.mirror.ShareFile(path)
	}
	return disk.Explain(err)
}

func (s *Store) copyWithinLimits(file *os.File, content io.Reader) (size int64, err error) {
	for {
		if err := disk.CheckRoom(s.incoming, 0); err != nil {
			s.askForSweep()
			return 0, err
		}
		n, err := io.CopyN(file, content, checkEvery)
		if size += n; errors.Is(err, io.EOF) {
			return size, s.CheckSize(size)
		} else if err != nil {
			return 0, err
		} else if err := s.CheckSize(size); err != nil {
			return 0, err
		}
	}
}

// install moves a received file into its folder, if that has room.
func (s *Store) install(received, path, label string, size int64) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	folder := filepath.Dir(path)
	used, isKnown := s.used[folder]
	if !isKnown {
		if used, _, err = disk.Measure(folder); err != nil {
			return err
		}
		s.used[folder] = used
	}
	if old, err := os.Stat(path); err == nil {
		used -= disk.Footprint(old.Size())
	}
	if used+size > s.folderLimit() {
		s.askForSweep()
		return refusal.TooLarge.New("storage_limit", "%s take %d bytes, and %d more would pass the limit of %d", label, used, size, s.folderLimit())
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if err := os.Rename(received, path); err != nil {
		return err
	}
	s.used[folder] = used + disk.Footprint(size)
	return nil
}

func (s *Store) askForSweep() {
	select {
	case s.crowded <- struct{}{}:
	default:
	}
}
