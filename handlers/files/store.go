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

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/handlers/files/disk"
)

const (
	// MaxSize is the limit on one upload, and on one container's results.
	MaxSize = 16 << 30

	sweepEvery = 10 * time.Minute
	// sweepPause is the least time between sweeps, however often a full store asks for one.
	sweepPause = time.Second
	// grace is how long nothing is removed after it was uploaded or touched, or its application ended.
	grace = time.Hour
)

// Records is what the store needs to know of the cluster.
type Records interface {
	App(id ids.App) (record.App, error)
	// NamedFiles visits each file that a launch of an unsettled application names.
	NamedFiles(visit func(user, sha256 string)) error
}

// Store holds uploads and results. It is safe for concurrent use.
type Store struct {
	uploads  string // has a folder for each user
	incoming string // holds what is still arriving
	results  disk.Shelf
	limits   disk.Limits
	records  Records

	mu   sync.Mutex       // held to add, touch or remove a file
	used map[string]int64 // by folder, for those written to since the last sweep

	crowded chan struct{} // asks for a sweep
	stop    context.CancelFunc
	sweeper sync.WaitGroup
}

// Open opens the store in dir, making it if need be. No other process may be using it.
func Open(dir string, records Records, limits disk.Limits, log *slog.Logger) (*Store, error) {
	s, err := newStore(dir, records, limits)
	if err != nil {
		return nil, err
	}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.sweeper.Go(func() {
		for pause(ctx, sweepPause, nil) {
			if err := s.sweep(time.Now()); err != nil {
				log.Error("old files cannot be removed", "error", err)
			}
			pause(ctx, sweepEvery, s.crowded)
		}
	})
	return s, nil
}

// pause waits for a time or a signal, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration, signal <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-signal:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func newStore(dir string, records Records, limits disk.Limits) (s *Store, err error) {
	s = &Store{
		uploads: filepath.Join(dir, "uploads"), incoming: filepath.Join(dir, "incoming"),
		records: records, used: map[string]int64{}, crowded: make(chan struct{}, 1),
	}
	if err := os.RemoveAll(s.incoming); err != nil {
		return nil, err
	}
	for _, folder := range []string{s.uploads, s.incoming} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	if s.results, err = disk.OpenShelf(filepath.Join(dir, "results")); err != nil {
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
