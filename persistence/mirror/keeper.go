// Package mirror keeps the leading server's files on a majority of the servers, outside Raft's log,
// so that bulk never holds up the cluster's records.
//
// There are three kinds of item. A file never changes, so any copy is right. A symbolic link only
// moves to a target with a greater number in its name. A folder is a journal:
// its files only grow or vanish, and the one whose name sorts last grows last. Each copy of a folder
// is stamped with the term that last wrote it, and among the copies on any majority, the one with
// the latest stamp and then the furthest end holds all that was acknowledged.
package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/persistence/disk"
)

const (
	// Prefix begins the path of every call to a Keeper.
	Prefix = "/mirror/"
	// maxPiece is the most of a folder's file that one call carries.
	maxPiece = 4 << 20
)

var errFenced = errors.New("a later term has begun")

// Layout says where the items lie. Its paths but the first are relative to the first.
type Layout struct {
	Dir      string
	Folders  string   // each directory in it is a folder
	Files    []string // each file or link below these is an item
	Incoming string   // for what is still arriving; it is emptied at the start
}

// Walk visits all that is in the directories of items, by its path from Dir. It passes over
// whatever has just gone, is being deleted, or is a link in the making, whose name begins with a dot.
func (l Layout) Walk(visit func(name string, entry fs.DirEntry) error) error {
	visitLasting := func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return disk.IgnoreMissing(err)
		case entry.IsDir() && (entry.Name() == disk.Retired || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), "."):
			return nil
		}
		return visit(name, entry)
	}
	for _, root := range append([]string{l.Folders}, l.Files...) {
		if err := fs.WalkDir(os.DirFS(l.Dir), root, visitLasting); err != nil {
			return err
		}
	}
	return nil
}

// Keeper holds a server's copies, and answers the leader's calls.
type Keeper struct {
	layout      Layout
	currentTerm func() uint64

	// mu is read-held from the check of a call's term to the end of its work on a folder.
	mu    sync.RWMutex
	fence uint64

	linking sync.Mutex
	own     atomic.Pointer[Mirror] // of the last term in which this server led
}

// NewKeeper takes a function that returns the latest election that this server knows of.
func NewKeeper(layout Layout, currentTerm func() uint64) (*Keeper, error) {
	k := &Keeper{layout: layout, currentTerm: currentTerm}
	return k, errors.Join(os.RemoveAll(k.path(layout.Incoming)), os.MkdirAll(k.path(layout.Incoming), 0o700))
}

func (k *Keeper) path(item ...string) string {
	return filepath.Join(k.layout.Dir, filepath.Join(item...))
}

// during does work for a term, unless this server has heard of a later one.
func (k *Keeper) during(term uint64, work func() error) error {
	k.mu.RLock()
	if term > k.fence {
		k.mu.RUnlock()
		k.mu.Lock()
		k.fence = max(k.fence, term)
		k.mu.Unlock()
		k.mu.RLock()
	}
	defer k.mu.RUnlock()
	if term < max(k.fence, k.currentTerm()) {
		return errFenced
	}
	return work()
}

// An order is the arguments of a call.
type order struct {
	Term     uint64
	Item     string
	Offset   int64     `json:",omitzero"`
	Size     int64     `json:",omitzero"`
	Stamp    uint64    `json:",omitzero"`
	Modified time.Time `json:",omitzero"`
	Target   string    `json:",omitzero"`
	WithSums bool      `json:",omitzero"`
}

func (k *Keeper) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var o order
	err := json.Unmarshal([]byte(r.URL.Query().Get("order")), &o)
	if err == nil && !filepath.IsLocal(o.Item) {
		err = fs.ErrInvalid
	}
	if err == nil {
		err = k.yield(r.Context(), o.Term)
	}
	if err == nil {
		err = k.obey(r.URL.Path[len(Prefix):], o, r.Body, w)
	}
	if errors.Is(err, fs.ErrNotExist) {
		w.WriteHeader(http.StatusNotFound)
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
	}
}

// yield waits until this server's own stores have stopped writing, or they could overwrite a later leader's copy.
func (k *Keeper) yield(ctx context.Context, term uint64) error {
	own := k.own.Load()
	if own == nil {
		return nil
	}
	if term < own.Term {
		return errFenced
	}
	select {
	case <-own.closed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (k *Keeper) obey(verb string, o order, body io.Reader, w http.ResponseWriter) error {
	path := k.path(o.Item)
	switch verb {
	case "inventory":
		items, err := k.inventory()
		return answer(w, items, err)
	case "list":
		var found listing
		err := k.during(o.Term, func() (err error) {
			found, err = list(path, o.WithSums)
			return err
		})
		return answer(w, found, err)
	case "read":
		return send(w, path)
	case "link":
		target, err := k.raiseLink(path, o.Target)
		return answer(w, target, err)
	case "put":
		if err := disk.CheckRoom(k.layout.Dir, o.Size); err != nil {
			return err
		}
		return k.put(path, body, o.Modified)
	case "touch":
		if info, err := os.Stat(path); err != nil || info.Size() != o.Size {
			return fs.ErrNotExist
		}
		return os.Chtimes(path, o.Modified, o.Modified)
	case "write":
		piece, err := io.ReadAll(io.LimitReader(body, maxPiece))
		if err := cmp.Or(err, disk.CheckRoom(k.layout.Dir, int64(len(piece)))); err != nil {
			return err
		}
		return k.during(o.Term, func() error { return writePiece(path, piece, o.Offset, o.Size) })
	case "stamp":
		return k.during(o.Term, func() error { return k.stamp(path, o.Stamp) })
	case "remove":
		return k.during(o.Term, func() error { return remove(path) })
	}
	return errors.ErrUnsupported
}

func answer(w io.Writer, value any, err error) error {
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(value)
}

func send(w http.ResponseWriter, path string) error {
	file, info, err := disk.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	w.Header().Set("Content-Length", strconv.FormatInt(info.Size(), 10))
	w.Header().Set("Last-Modified", info.ModTime().UTC().Format(http.TimeFormat))
	if _, err := io.CopyN(w, file, info.Size()); err != nil {
		panic(http.ErrAbortHandler)
	}
	return nil
}
