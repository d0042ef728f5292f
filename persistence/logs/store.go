// Package logs keeps what containers write, in files on the server.
//
// Each application has one journal, which holds its logs' first bytes and its containers'
// completions in order of arrival. A log that outgrows its head goes on in blocks of its own, to which
// the journal only points, and old blocks are deleted. So a small log costs no file, a huge one
// keeps its head and tail, and a place in the journal is a cursor.
package logs

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/core/engine"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/pause"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/persistence/disk"
	"github.com/bobbin-cluster/bobbin/persistence/shelf"
)

// DirName is the store's name in a server's data directory.
const DirName = "output"

// tuning holds the sizes and times that tests shrink.
type tuning struct {
	head, tail     int64 // what is kept of one log
	block, segment int64 // the sizes of files
	// window is how far a log beyond its head may run ahead of an attached follower. The rest of
	// the tail covers bytes that were sent but are lost with the connection.
	window     int64
	patience   time.Duration // how long a follower that is away, or reads nothing, holds output back
	settleWait time.Duration // how long a read waits for an ended application to settle
}

var defaultTuning = tuning{
	head: 32 << 20, tail: 32 << 20, block: 4 << 20, segment: 4 << 20, window: 8 << 20,
	patience: 30 * time.Second, settleWait: 5 * time.Second,
}

const tidyEvery = time.Second

// Store holds the output of every application. It is safe for concurrent use.
type Store struct {
	tuning
	shelf    shelf.Shelf
	limits   shelf.Limits
	space    func() (total, free int64, err error) // of its disk
	history  engine.History
	mirror   shelf.Mirror
	log      *slog.Logger
	openedAt time.Time

	mu       sync.Mutex
	journals map[ids.App]*journal // those in use, and those of unsettled applications that ever were

	unswept  atomic.Int64 // bytes written since the last sweep
	sweepDue chan struct{}
	stop     context.CancelFunc
	workers  sync.WaitGroup
}

// Open opens the store in dir, making it if need be. The engine's batches must go to Observe.
func Open(dir string, history engine.History, mirror shelf.Mirror, limits shelf.Limits, log *slog.Logger) (*Store, error) {
	s, err := newStore(dir, history, limits, log)
	if err != nil {
		return nil, err
	}
	s.mirror = mirror
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.workers.Go(func() { pause.Every(ctx, tidyEvery, s.tidy) })
	s.workers.Go(func() { s.sweepWhenDue(ctx) })
	return s, nil
}

func newStore(dir string, history engine.History, limits shelf.Limits, log *slog.Logger) (*Store, error) {
	folders, err := shelf.Open(dir)
	if err == nil {
		limits, err = limits.WithDefaults(dir)
	}
	return &Store{
		tuning: defaultTuning, shelf: folders, limits: limits, history: history, mirror: shelf.Alone{}, log: log,
		openedAt: time.Now(), journals: map[ids.App]*journal{}, sweepDue: make(chan struct{}, 1),
		space: func() (int64, int64, error) { return disk.Space(dir) },
	}, err
}

// Close writes what is waiting, and stops the store's goroutines.
func (s *Store) Close() {
	s.stop()
	s.workers.Wait()
	s.tidy()
}

// Observe takes note of a batch that has been saved. It never waits for the disk.
// A journal that is not in memory needs no telling: it catches up from history when it is loaded.
func (s *Store) Observe(batch *record.Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range batch.Completed {
		if j := s.journals[batch.Completed[i].ID.App()]; j != nil {
			j.news.containerCompleted(&batch.Completed[i])
		}
	}
	for i := range batch.Apps {
		if j := s.journals[batch.Apps[i].ID]; j != nil {
			j.news.appChanged(&batch.Apps[i])
		}
	}
}

// acquire returns an application's journal, loaded. The caller must release it.
func (s *Store) acquire(id ids.App) (*journal, error) {
	s.mu.Lock()
	j := s.journals[id]
	if j == nil {
		j = &journal{store: s, app: id, dir: s.shelf.Path(id), news: news{followers: map[*Stream]progress{}}}
		s.journals[id] = j
	}
	j.users.Add(1)
	s.mu.Unlock()
	if err := j.load(); err != nil {
		j.release()
		return nil, err
	}
	return j, nil
}

// tidy writes the completions that no push or reader has, and forgets finished journals.
func (s *Store) tidy() {
	s.mu.Lock()
	journals := slices.Collect(maps.Values(s.journals))
	s.mu.Unlock()
	for _, j := range journals {
		if j.users.Load() > 0 && !j.isLoaded.Load() {
			continue // loading can take seconds
		}
		// What cannot be written now is tried again, and can be had from history.
		finished := !j.isLoaded.Load() || j.view().isFinal
		s.mu.Lock()
		if finished && j.users.Load() == 0 && s.journals[j.app] == j {
			delete(s.journals, j.app)
		}
		s.mu.Unlock()
	}
}
