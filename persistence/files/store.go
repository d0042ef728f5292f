// Package files keeps the files that users upload for their launches, and the results that
// containers hand back.
package files

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/engine"
	"github.com/bobbin-cluster/bobbin/core/pause"
	"github.com/bobbin-cluster/bobbin/persistence/shelf"
)

// DirName is the store's name in a server's data directory.
const DirName = "files"

const (
	// MaxSize is the limit on one upload, and on one container's results.
	MaxSize = 16 << 30

	sweepEvery = 10 * time.Minute
	// sweepPause is the least time between sweeps, however often a full store asks for one.
	sweepPause = time.Second
	// grace is how long nothing is removed after it was uploaded or touched, or its application ended.
	grace = time.Hour
)

// Store holds uploads and results. It is safe for concurrent use.
type Store struct {
	uploads  string // has a folder for each user
	incoming string // holds what is still arriving
	results  shelf.Shelf
	limits   shelf.Limits
	history  engine.History
	mirror   shelf.Mirror
	inUse    func() (map[cluster.UserFile]bool, error)
	log      *slog.Logger

	mu         sync.Mutex                          // guards these, and is held to add, touch or remove a file
	transfers  map[string]map[transferID]*transfer // by user
	arriving   tally
	stored     tally
	lately     tally                    // stored since the last sweep began, which may have missed it
	archives   map[string]*archiveCount // by folder, for those counted since the last sweep
	diskFullAt time.Time

	sweeping   sync.Mutex           // guards fullShares, and is held for a sweep
	fullShares map[string]time.Time // when a sweep last failed to make room for a user

	crowded chan struct{} // asks for a sweep
	stop    context.CancelFunc
	sweeper sync.WaitGroup
}

// InUse returns the uploads that live applications may still launch with.
type InUse func(context.Context) (map[cluster.UserFile]bool, error)

// Open opens the store in dir, making it if need be. No other process may be using it.
func Open(dir string, history engine.History, inUse InUse, mirror shelf.Mirror, limits shelf.Limits, log *slog.Logger) (*Store, error) {
	s, err := newStore(dir, history, limits)
	if err != nil {
		return nil, err
	}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.mirror, s.log = mirror, log
	s.inUse = func() (map[cluster.UserFile]bool, error) { return inUse(ctx) }
	s.sweeper.Go(func() {
		for pause.For(ctx, sweepPause) == nil {
			s.sweeping.Lock()
			hasRun := s.sweepNow()
			s.sweeping.Unlock()
			if hasRun {
				_ = pause.Until(ctx, s.crowded, sweepEvery)
			}
		}
	})
	return s, nil
}

// sweepNow needs the lock for sweeps. It does nothing while the engine is not serving, which has said why.
func (s *Store) sweepNow() (hasRun bool) {
	inUse, err := s.inUse()
	if err != nil {
		return false
	}
	if err := s.sweep(time.Now(), inUse); err != nil {
		s.log.Error("old files cannot be removed", "error", err)
	}
	return true
}

// Dirs returns where the store in dir keeps its files.
func Dirs(dir string) (uploads, results string) {
	return filepath.Join(dir, "uploads"), filepath.Join(dir, "results")
}

func newStore(dir string, history engine.History, limits shelf.Limits) (s *Store, err error) {
	uploads, results := Dirs(dir)
	s = &Store{
		uploads: uploads, incoming: filepath.Join(dir, "incoming"),
		history: history, mirror: shelf.Alone{}, log: slog.New(slog.DiscardHandler), crowded: make(chan struct{}, 1),
		inUse:     func() (map[cluster.UserFile]bool, error) { return nil, nil },
		transfers: map[string]map[transferID]*transfer{}, archives: map[string]*archiveCount{}, fullShares: map[string]time.Time{},
	}
	if err := os.RemoveAll(s.incoming); err != nil {
		return nil, err
	}
	for _, folder := range []string{s.uploads, s.incoming} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	if s.results, err = shelf.Open(results); err != nil {
		return nil, err
	}
	s.limits, err = limits.WithDefaults(dir)
	return s, err
}

// Close stops the store's goroutine.
func (s *Store) Close() {
	s.stop()
	s.sweeper.Wait()
}
