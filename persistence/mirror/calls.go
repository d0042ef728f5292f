package mirror

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/bobbin-cluster/bobbin/core/refusal"
)

const (
	// maxBacklog bounds the work that waits for one peer. What is dropped beyond it is repaired later.
	maxBacklog    = 1024
	maxErrorBytes = 1 << 10
)

var errBacklog = errors.New("a server is too far behind")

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
	return nil, fmt.Errorf("%s: %s", p.address, bytes.TrimSpace(detail))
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
