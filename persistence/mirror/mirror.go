package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/bobbin-cluster/bobbin/core/disk"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

const (
	// maxBacklog bounds the work that waits for one peer. What is dropped beyond it is repaired later.
	maxBacklog    = 1024
	maxErrorBytes = 1 << 10
)

var errBacklog = errors.New("a server is too far behind")

// Peer is another server.
type Peer struct {
	ID, Address string
	Voter       bool
}

// Options describe a leader's term.
type Options struct {
	Term   uint64 // the election
	Stamp  uint64 // greater than that of every earlier term
	Peers  func() []Peer
	Client *http.Client
	Log    *slog.Logger
}

// Mirror is the leader's side, for one term. Its methods take paths in the layout's directory,
// and are safe for concurrent use.
type Mirror struct {
	Options
	keeper  *Keeper
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	closed  chan struct{}
	peers   sync.Map // of *peer, by id
	folders sync.Map // of *folder, by item
}

type peer struct {
	address    string
	backlog    atomic.Int64
	isBehind   atomic.Bool // it has missed something since its last repair began
	isRepaired atomic.Bool
	copies     sync.Map // of *remoteCopy, by item
}

// Lead mirrors this server's items until ctx ends or Close is called.
func (k *Keeper) Lead(ctx context.Context, options Options) (*Mirror, error) {
	m := &Mirror{Options: options, keeper: k, closed: make(chan struct{})}
	// This waits for an earlier leader's last write.
	if err := k.during(options.Term, func() error { return nil }); err != nil {
		return nil, err
	}
	m.ctx, m.stop = context.WithCancel(ctx)
	k.own.Store(m)
	m.workers.Go(m.keepRepaired)
	return m, nil
}

// Close lets a later leader write here, so the stores that use the mirror must be closed first.
func (m *Mirror) Close() {
	m.stop()
	m.workers.Wait()
	close(m.closed)
}

func entry[T any](in *sync.Map, key string, fresh *T) *T {
	value, _ := in.LoadOrStore(key, fresh)
	return value.(*T)
}

func (m *Mirror) peer(p Peer) *peer { return entry(&m.peers, p.ID, &peer{address: p.Address}) }

func (m *Mirror) itemAt(path string) string {
	item, _ := filepath.Rel(m.keeper.layout.Dir, path) // a keeper refuses what is not below
	return item
}

// onMajority starts work for every peer, and returns the results of enough voters to make a
// majority with this server. The others' work goes on.
func onMajority[T any](m *Mirror, work func(*peer) (T, error)) (map[*peer]T, error) {
	type outcome struct {
		from  *peer
		value T
		err   error
	}
	peers, voters := m.Peers(), 0
	outcomes := make(chan outcome, len(peers))
	for _, member := range peers {
		if member.Voter {
			voters++
		}
		go func() {
			o := outcome{from: m.peer(member), err: errBacklog}
			if o.from.backlog.Add(1) <= maxBacklog {
				o.value, o.err = work(o.from)
			}
			if o.from.backlog.Add(-1); o.err != nil {
				o.from.isBehind.Store(true)
			}
			if member.Voter {
				outcomes <- o
			}
		}()
	}
	results, needed := map[*peer]T{}, (voters+1)/2
	var failure error
	for heard := 0; len(results) < needed && heard < voters; heard++ {
		if o := <-outcomes; o.err == nil {
			results[o.from] = o.value
		} else {
			failure = cmp.Or(failure, o.err)
		}
	}
	if len(results) < needed {
		return nil, unavailable(failure)
	}
	return results, nil
}

func unavailable(cause error) error {
	if cause == nil {
		return nil
	}
	return refusal.Unavailable.New("no_majority", "too few of the servers can hold or show the files (%v): try again", cause)
}

// call returns a reply that the caller must close. What the peer lacks is fs.ErrNotExist.
func (m *Mirror) call(p *peer, verb string, o order, body io.Reader) (*http.Response, error) {
	o.Term = m.Term
	text, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(m.ctx, http.MethodPost, "https://"+p.address+Prefix+verb+"?order="+url.QueryEscape(string(text)), body)
	if err != nil {
		return nil, err
	}
	reply, err := m.Client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.address, errors.Unwrap(err))
	}
	if reply.StatusCode == http.StatusOK {
		return reply, nil
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusNotFound {
		return nil, fs.ErrNotExist
	}
	detail, _ := io.ReadAll(io.LimitReader(reply.Body, maxErrorBytes))
	return nil, fmt.Errorf("%s: %s", p.address, detail)
}

func (m *Mirror) tell(p *peer, verb string, o order, body io.Reader) error {
	reply, err := m.call(p, verb, o, body)
	if err != nil {
		return err
	}
	return reply.Body.Close()
}

func ask[T any](m *Mirror, p *peer, verb string, o order) (value T, err error) {
	reply, err := m.call(p, verb, o, nil)
	if err != nil {
		return value, err
	}
	defer reply.Body.Close()
	err = json.NewDecoder(reply.Body).Decode(&value)
	return value, err
}

// ShareFile returns once a majority of the servers has the file.
func (m *Mirror) ShareFile(path string) error {
	_, err := onMajority(m, func(p *peer) (any, error) { return nil, m.sendFile(p, m.itemAt(path)) })
	return err
}

func (m *Mirror) sendFile(p *peer, item string) error {
	file, info, err := open(m.keeper.path(item))
	if err != nil {
		return err
	}
	defer file.Close()
	o := order{Item: item, Size: info.Size(), Modified: info.ModTime()}
	if err := m.tell(p, "touch", o, nil); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return m.tell(p, "put", o, file)
}

// RecoverFile fetches a file that this server lacks, if it was ever shared.
func (m *Mirror) RecoverFile(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	item := m.itemAt(path)
	holders, err := onMajority(m, func(p *peer) (bool, error) {
		err := m.tell(p, "read", order{Item: item}, nil)
		return err == nil, disk.IgnoreMissing(err)
	})
	for p, hasIt := range holders {
		if hasIt {
			return unavailable(m.fetchFile(p, item))
		}
	}
	return err
}

func (m *Mirror) fetchFile(p *peer, item string) error {
	reply, err := m.call(p, "read", order{Item: item}, nil)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	modified, err := http.ParseTime(reply.Header.Get("Last-Modified"))
	if err != nil {
		return err
	}
	return m.keeper.put(m.keeper.path(item), reply.Body, modified)
}
