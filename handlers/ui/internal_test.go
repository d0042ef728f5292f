package ui

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
)

// AnySession begins every session, and remembers none.
type AnySession struct{ Sessions }

func (AnySession) Begin(*http.Request, string, string, time.Duration) error { return nil }
func (AnySession) Token(*http.Request, string) (string, error) {
	return "", problem(http.StatusUnauthorized, "signed out")
}

func TestALinkExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := New(http.NotFoundHandler(), AnySession{})
		open := func(link api.SignInLink) int {
			got := httptest.NewRecorder()
			site.ServeHTTP(got, httptest.NewRequest(http.MethodGet, link.Path, nil))
			return got.Code
		}
		early, late := site.NewLink("token"), site.NewLink("token")
		time.Sleep(time.Until(early.ExpiresAt) - time.Second)
		assert.Equal(t, http.StatusSeeOther, open(early))
		time.Sleep(time.Second)
		assert.Equal(t, http.StatusUnauthorized, open(late))
	})
}

func TestManyLinksPushOutOnlyTheirOwnTokensOldest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		held := &links{unused: map[codeHash]link{}}
		held.issue("others", "other")
		for i := range maxLinks + 1 {
			time.Sleep(time.Second)
			held.issue(strconv.Itoa(i), "greedy")
		}
		for secret, want := range map[string]bool{"others": true, "0": false, "1": true} {
			_, ok := held.take(secret)
			assert.Equal(t, want, ok)
		}
		time.Sleep(time.Hour)
		held.issue("late", "other")
		assert.Len(t, held.unused, 1)
	})
}

func TestHistoryAndItsChartAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := New(http.NotFoundHandler(), AnySession{})
		ctx, stop := context.WithTimeout(t.Context(), day+time.Hour)
		defer stop()
		site.KeepHistory(ctx, func(context.Context) (api.Cluster, error) {
			return api.Cluster{Capacity: api.Total{MemoryMiB: 8, Vcores: 4}, Used: api.Total{MemoryMiB: 2, Vcores: 2}, Gate: api.Gate{Open: true}}, nil
		})
		samples := site.history.since(time.Time{})
		require.Len(t, samples, maxSamples)
		c := newChart(samples, day)
		assert.InDelta(t, maxChartPoints, len(c.points), 2)
		assert.Regexp(t, `^M( [\d.]+,75\.0)+$`, c.line(memorySeries))
		assert.Regexp(t, `^M( [\d.]+,50\.0)+$`, c.line(vcoresSeries))
		assert.Equal(t, []string{"1d ago", "18h ago", "12h ago", "6h ago", "now"}, c.axis())
		assert.Equal(t, "1m ago", newChart(samples[maxSamples-1:], day).axis()[0])
	})
}

func TestHistoryLeavesOutTheWaitForNodesAfterARestart(t *testing.T) {
	site := New(http.NotFoundHandler(), AnySession{})
	ctx, stop := context.WithCancel(t.Context())
	stop()
	site.KeepHistory(ctx, func(context.Context) (api.Cluster, error) { return api.Cluster{Gate: api.Gate{WaitingFor: 1}}, nil })
	assert.Empty(t, site.history.since(time.Time{}))
}

func TestOneFailureShowsAmongAMillionTasks(t *testing.T) {
	tasks := api.Tasks{
		Succeeded: []api.TaskRange{{End: 123_456}, {Start: 123_457, End: 500_500}},
		Failed:    []api.TaskRange{{Start: 123_456, End: 123_457}},
		Running:   []api.TaskRange{{Start: 501_999, End: 502_001}},
	}
	states := newTaskStates(api.App{Tasks: api.TaskCounts{Total: 1_000_000}}, tasks)
	gridAt := func(address string) []cell {
		request := httptest.NewRequest(http.MethodGet, address, nil)
		return states.cells(&visit{path: request.URL.Path, query: request.URL.Query()})
	}
	whole := gridAt("/app")
	tones := map[string]int{}
	for _, c := range whole {
		tones[c.tone]++
	}
	assert.Equal(t, map[string]int{"good": 499, "bad": 1, "good partly": 1, "busy": 2, "idle": 497}, tones)
	assert.Equal(t, "[1 failed 2 running 499,498 waiting 500,499 succeeded]", fmt.Sprint(states.tallies(span{0, states.total})))
	assert.Equal(t, "Tasks 123000–123999: 1 failed, 999 succeeded", whole[123].label)
	assert.Equal(t, "Task 123456: failed", gridAt(whole[123].url)[456].label)
	assert.Equal(t, whole, gridAt("/app?from=2000000&to=3000000"))
}

func TestOnlyWebAddressesAreLinked(t *testing.T) {
	for _, address := range []string{"", "javascript:alert(1)", "javascript://host/%0aalert(1)", "data:text/html,x", "//host", "http:/ui/", " https://host"} {
		assert.False(t, isWebAddress(address), address)
	}
	assert.True(t, isWebAddress("https://host:8787/status"))
}

func TestFiguresReadWell(t *testing.T) {
	assert.Equal(t,
		[]string{"1,000,007", "0.5", "100", "1m05s ago", "2h ago", "3,000,000 hours", "1.5Gi, 2 vcores", nothing},
		[]string{
			count(1_000_007), figure(0.5), figure(99.99), ago(65 * time.Second), ago(2 * time.Hour), seconds(3e6 * 3600),
			size(api.Total{MemoryMiB: 1536, Vcores: 2}), size(api.Total{}),
		})
}

func TestTheAPIStopsSendingWhatWillNotBeKept(t *testing.T) {
	sent, block := 0, make([]byte, 1<<20)
	hugeFile := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for ; sent < 4*maxReplyBytes; sent += len(block) {
			if _, err := w.Write(block); err != nil {
				panic(http.ErrAbortHandler)
			}
		}
	})
	reply, err := caller{api: hugeFile}.Do(httptest.NewRequest(http.MethodGet, "/", nil))
	require.NoError(t, err)
	defer reply.Body.Close()
	kept, err := io.Copy(io.Discard, reply.Body)
	require.NoError(t, err)
	assert.EqualValues(t, maxReplyBytes, kept)
	assert.Equal(t, maxReplyBytes, sent)
}

func TestOnlyTheStartOfALongInputIsKept(t *testing.T) {
	list := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Quito\n") })
	inputOf := func(column string) string {
		d := &appDetail{job: &batch.Job{Columns: batch.Columns{column}}}
		d.submission.Master = &api.MasterSpec{Launch: api.Launch{Files: []api.File{{Path: batch.LinesFile, Sha256: "hash"}}}}
		return newInputCache().read(&visit{ctx: t.Context(), api: caller{api: list}.client()}, d, []int{0})[0]
	}
	assert.Equal(t, "city=Quito", inputOf("city"))
	assert.Regexp(t, "^é{1000}…$", inputOf(strings.Repeat("é", 10_000)))
}
