package mirror

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/refusal"
)

type server struct {
	*Keeper
	t      *testing.T
	web    *httptest.Server
	isDown atomic.Bool
	others []Peer
}

func three(t *testing.T) (a, b, c *server) {
	servers := make([]*server, 3)
	for i := range servers {
		keeper, err := NewKeeper(Layout{Dir: t.TempDir(), Folders: "output", Files: []string{"files"}, Incoming: "incoming"}, func() uint64 { return 0 })
		require.NoError(t, err)
		s := &server{Keeper: keeper, t: t}
		s.web = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if s.isDown.Load() {
				panic(http.ErrAbortHandler)
			}
			keeper.ServeHTTP(w, r)
		}))
		t.Cleanup(s.web.Close)
		servers[i] = s
	}
	for _, s := range servers {
		for _, other := range servers {
			if address := other.web.Listener.Addr().String(); other != s {
				s.others = append(s.others, Peer{ID: address, Address: address, Voter: true})
			}
		}
	}
	return servers[0], servers[1], servers[2]
}

// leader is a Mirror that can be closed early.
type leader struct {
	*Mirror
	Close func()
}

func (s *server) lead(term uint64) leader {
	m, err := s.Lead(s.t.Context(), Options{
		Term: term, Stamp: term, Peers: func() []Peer { return s.others }, Client: s.web.Client(), Log: slog.New(slog.DiscardHandler),
	})
	require.NoError(s.t, err)
	l := leader{m, sync.OnceFunc(m.Close)}
	s.t.Cleanup(l.Close)
	return l
}

func (s *server) add(name, text string) {
	require.NoError(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	file, err := os.OpenFile(s.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(s.t, err)
	defer file.Close()
	_, err = file.WriteString(text)
	require.NoError(s.t, err)
}

func (s *server) read(name string) string {
	text, _ := os.ReadFile(s.path(name))
	return string(text)
}

const app, journal = "output/app", "output/app/journal"

func TestWhatWasSharedReachesALeaderThatMissedIt(t *testing.T) {
	t.Parallel()
	a, _, c := three(t)
	c.isDown.Store(true)
	first, long := a.lead(1), strings.Repeat("x", maxPiece+1)
	for _, text := range []string{"one", long} {
		a.add(journal, text)
		require.NoError(t, first.ShareFolder(a.path(app)))
	}
	a.add("files/user/upload", "content")
	require.NoError(t, first.ShareFile(a.path("files/user/upload")))
	first.Close()
	a.isDown.Store(true)

	second := c.lead(2)
	require.NoError(t, second.RecoverFolder(c.path(app)))
	assert.Len(t, c.read(journal), len("one"+long))
	require.NoError(t, second.RecoverFile(c.path("files/user/upload")))
	assert.Equal(t, "content", c.read("files/user/upload"))
	require.NoError(t, second.RecoverFile(c.path("files/user/never")))
	assert.NoFileExists(t, c.path("files/user/never"))
}

func TestADeposedLeaderIsRefusedAndItsLongerCopyLoses(t *testing.T) {
	t.Parallel()
	a, b, c := three(t)
	first := a.lead(1)
	a.add(journal, "agreed ")
	require.NoError(t, first.ShareFolder(a.path(app)))

	a.isDown.Store(true)
	second := b.lead(2)
	require.NoError(t, second.RecoverFolder(b.path(app)))
	b.add(journal, "new")
	require.NoError(t, second.ShareFolder(b.path(app)))
	second.Close()
	a.add(journal, "never acknowledged")
	require.True(t, refusal.Unavailable.Is(first.ShareFolder(a.path(app))))
	first.Close()
	assert.Equal(t, "agreed new", c.read(journal))

	b.isDown.Store(true)
	require.NoError(t, a.lead(3).RecoverFolder(a.path(app)))
	assert.Equal(t, "agreed new", a.read(journal))
}

func TestRepairTakesWhatOnlyAPeerHasAndThenRemovesWhatExpires(t *testing.T) {
	t.Parallel()
	a, b, c := three(t)
	a.add(journal, "output")
	b.add("files/user/upload", "content")
	m := a.lead(1)
	toB, toC := m.peer(a.others[0]), m.peer(a.others[1])
	require.NoError(t, m.repair(toB, true))
	require.NoError(t, m.repair(toC, true))
	assert.Equal(t, "output", c.read(journal))
	assert.Equal(t, "content", c.read("files/user/upload"))

	require.Eventually(t, func() bool {
		return os.RemoveAll(a.path(app)) == nil && m.repair(toC, false) == nil && c.read(journal) == ""
	}, time.Minute, time.Millisecond)
	assert.Equal(t, "content", c.read("files/user/upload"))
}

func TestALeaderWithAnOlderLinkTakesTheNewer(t *testing.T) {
	t.Parallel()
	a, b, c := three(t)
	const link = "files/task"
	for s, target := range map[*server]string{a: "try-9", b: "try-10"} {
		_, err := s.raiseLink(s.path(link), target)
		require.NoError(t, err)
	}
	c.isDown.Store(true)
	require.NoError(t, a.lead(1).SyncLink(a.path(link)))
	for _, s := range []*server{a, b} {
		target, err := os.Readlink(s.path(link))
		require.NoError(t, err)
		assert.Equal(t, "try-10", target)
	}
}

func TestALaterLeaderWaitsForTheEarlierToStopWriting(t *testing.T) {
	t.Parallel()
	a, _, _ := three(t)
	first := a.lead(1)
	givenUp, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, a.yield(givenUp, 2), context.Canceled)
	first.Close()
	assert.NoError(t, a.yield(t.Context(), 2))
}
