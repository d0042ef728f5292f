package files

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/service"
	"github.com/bobbin-cluster/bobbin/persistence/disk"
)

const (
	// checkEvery is how many bytes are received between checks of the limits.
	checkEvery = 1 << 20
	// maxTransfers bounds one user's unfinished transfers, each of which takes memory.
	maxTransfers = 10_000
)

type transferID struct{ path, upload string }

// transfer is a file that has begun to arrive.
type transfer struct {
	transferID
	user     string
	temp     string
	size     int64
	hash     hash.Hash
	replaces int64 // the room that the file now at its path takes

	// The store's lock guards these.
	charged   int64
	idleSince time.Time // zero while a piece is arriving
}

// receive takes a piece of a user's file. The last stores the file at path durably, if it has the wanted hash or none is wanted.
func (s *Store) receive(user, path string, piece service.Piece, wantedHash string) error {
	t, err := s.resume(user, transferID{path, piece.Upload}, piece.Offset)
	if err != nil {
		return err
	}
	hadBegun := t.size > 0
	err = s.noteFullDisk(disk.Explain(s.extend(t, piece)))
	switch {
	case err == nil && piece.Last:
		err = s.noteFullDisk(disk.Explain(s.finish(t, wantedHash)))
	case err == nil, hadBegun && !refusal.TooLarge.Is(err):
		s.suspend(t)
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(t)
	return err
}

// resume returns the transfer that a piece belongs to, for the caller alone.
func (s *Store) resume(user string, id transferID, offset int64) (*transfer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.transfers[user][id]
	switch {
	case t != nil && t.idleSince.IsZero():
		return nil, refusal.Busy.New("upload_busy", "another piece of this upload is still arriving: try again")
	case t != nil && offset <= t.size:
		t.idleSince = time.Time{}
		return t, nil
	case offset > 0:
		return nil, refusal.Conflict.New("upload_gap", "the server lacks what comes before byte %d of this upload: start again", offset)
	case len(s.transfers[user]) >= maxTransfers:
		return nil, refusal.Busy.New("too_many_uploads", "%s has %d unfinished uploads, which is the limit: try again later", user, maxTransfers)
	}
	t = &transfer{transferID: id, user: user, temp: filepath.Join(s.incoming, rand.Text()), hash: sha256.New(), replaces: footprintAt(id.path)}
	if s.transfers[user] == nil {
		s.transfers[user] = map[transferID]*transfer{}
	}
	s.transfers[user][id] = t
	return t, nil
}

func footprintAt(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return disk.Footprint(info.Size())
}

func (s *Store) suspend(t *transfer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.idleSince = time.Now()
}

// drop needs the store's lock.
func (s *Store) drop(t *transfer) {
	_ = os.Remove(t.temp) // it is gone if it was stored
	s.arriving.add(t.user, -t.charged)
	delete(s.transfers[t.user], t.transferID)
}

// dropIdle forgets a user's transfers that have had no piece since a given time.
func (s *Store) dropIdle(user string, since time.Time) {
	for _, t := range s.transfers[user] {
		if !t.idleSince.IsZero() && t.idleSince.Before(since) {
			s.drop(t)
		}
	}
}

// extend appends the part of a piece that is new.
func (s *Store) extend(t *transfer, piece service.Piece) error {
	file, err := os.OpenFile(t.temp, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(io.Discard, piece.Content, t.size-piece.Offset)
	for err == nil {
		if err = disk.CheckRoom(s.incoming, 0); err == nil {
			_, err = io.CopyN(appender{t, file}, piece.Content, checkEvery)
			err = cmp.Or(s.CheckSize(t.size), s.charge(t), err)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(err, file.Close())
}

// appender keeps a transfer's size and hash true to its file, even after a write that is cut short.
type appender struct {
	*transfer
	file *os.File
}

func (a appender) Write(data []byte) (int, error) {
	n, err := a.file.Write(data)
	a.hash.Write(data[:n])
	a.size += int64(n)
	return n, err
}

func (s *Store) finish(t *transfer, wantedHash string) error {
	if actual := hex.EncodeToString(t.hash.Sum(nil)); wantedHash != "" && actual != wantedHash {
		return refusal.Invalid.New("hash_mismatch", "the content has the SHA-256 %s, not %s: did the file change while it was sent?", actual, wantedHash)
	}
	if err := disk.Sync(t.temp); err != nil {
		return err
	}
	if err := s.install(t); err != nil {
		return err
	}
	if err := disk.SyncParents(t.path); err != nil {
		return err
	}
	return s.mirror.ShareFile(t.path)
}

// install moves a received file into its folder.
func (s *Store) install(t *transfer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	folder := filepath.Dir(t.path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	t.replaces = footprintAt(t.path) // another transfer of the same file may have ended first
	if err := os.Rename(t.temp, t.path); err != nil {
		return err
	}
	s.arriving.add(t.user, -t.charged)
	s.stored.add(t.user, t.charged-t.replaces)
	s.lately.add(t.user, t.charged-t.replaces)
	t.charged = 0
	if known := s.archives[folder]; known != nil && t.replaces == 0 {
		known.count++
	}
	return nil
}
