// Package boltstore keeps a cluster's records in one bbolt file.
//
// A batch is one transaction. Every record carries a checksum, and the whole file is verified
// before it is opened, so damage is reported and never built upon.
package boltstore

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"

	bolt "go.etcd.io/bbolt"

	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/persistence/disk"
)

// FileName is the database's name in a server's data directory.
const FileName = "bobbin.db"

// growthStep is how far the file is extended at a time.
const growthStep = 4 << 20

// Store is an engine's Store on one file.
type Store struct {
	History
	path    string
	wayBack string // what to do about damage
	db      *bolt.DB
	encoded []byte // the values of the transaction being written

	deferred deferred
}

// Open verifies and opens the database at path, and creates it if there is none.
// A file that it refuses is left exactly as it was.
func Open(path string) (*Store, error) { return open(path, aloneWayBack, nil) }

// OpenReplica is Open for a server with peers, which has another way back from damage.
// It tells fail whenever it cannot write what SaveAt has taken, since no caller may be waiting to hear.
func OpenReplica(path string, fail func(error)) (*Store, error) {
	return open(path, replicaWayBack, fail)
}

func open(path, wayBack string, fail func(error)) (*Store, error) {
	file, err := openLocked(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := create(path); err != nil {
			return nil, fmt.Errorf("creating the database %s: %w", path, err)
		}
		file, err = openLocked(path)
	}
	if err != nil {
		return nil, err
	}
	if err := verify(file, path); err != nil {
		_ = file.Close()
		return nil, withWayBack(err, wayBack)
	}
	disk.RemoveLeftovers(filepath.Dir(path), "."+filepath.Base(path)+"[0-9]*") // as disk.Replace names its copies
	db, err := openBolt(file)
	if err != nil {
		return nil, fmt.Errorf("opening the database %s: %w", path, err)
	}
	s := &Store{path: path, wayBack: wayBack, db: db, deferred: deferred{fail: fail}}
	s.History = s.Guarded(func(look func() error) error { return look() })
	return s, nil
}

// Close waits for readers, and releases the file.
func (s *Store) Close() error { return errors.Join(s.Flush(), s.db.Close()) }

// openLocked takes the lock that bbolt takes, so that the file cannot change while it is verified.
func openLocked(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("the database %s is in use by another bobbin process: stop that one, or choose another --data directory", path)
		}
		return nil, fmt.Errorf("locking the database %s: %w", path, err)
	}
	return file, nil
}

// openBolt hands the file to bbolt, which closes it.
func openBolt(file *os.File) (*bolt.DB, error) {
	db, err := bolt.Open(file.Name(), 0, &bolt.Options{
		OpenFile:        func(string, int, os.FileMode) (*os.File, error) { return file, nil },
		NoFreelistSync:  true, // a stored list of free pages would be rewritten by every commit
		FreelistType:    bolt.FreelistMapType,
		InitialMmapSize: mapSize(),
		NoStatistics:    true,
	})
	if err != nil {
		return nil, err
	}
	db.AllocSize = growthStep
	return db, nil
}

// mapSize is address space, not memory, and a small share of what `ulimit -v` allows.
// Below it, a reader never holds up a growing file. A file that outgrows it is mapped anew.
func mapSize() int {
	const most, share = min(16<<30, math.MaxInt/4), 16
	limit := syscall.Rlimit{Cur: math.MaxInt64}
	_ = syscall.Getrlimit(syscall.RLIMIT_AS, &limit) // it fails only for an unknown resource
	return int(min(most, limit.Cur/share))
}

// create gives a database its name only once it is whole, so an empty file always means damage.
func create(path string) error {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	db, err := openBolt(file)
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(createTables), db.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace what another process has made meanwhile.
	if err := os.Link(file.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return disk.Sync(filepath.Dir(path))
}

// transact runs do in a transaction that has all that was saved, and is rolled back unless do commits it.
func (s *Store) transact(writable bool, do func(*txn) error) error {
	if err := s.Flush(); err != nil {
		return err
	}
	return s.transactOnFile(writable, do)
}

func (s *Store) transactOnFile(writable bool, do func(*txn) error) (err error) {
	tx, err := s.db.Begin(writable)
	if err != nil {
		return unreadable(err)
	}
	defer tx.Rollback() //nolint:errcheck // it fails only after a commit
	// bbolt panics or faults on a page that was damaged after the file was opened.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damagef("%v", cause)
		}
		if found, ok := errors.AsType[*damage](err); ok {
			found.path = s.path
			err = s.refuseDamaged(found)
		}
	}()
	return do(&txn{tx: tx, encoded: &s.encoded})
}

func unreadable(cause error) error {
	return refusal.Unavailable.New("storage_failed", "the database cannot be read: %v", cause)
}
