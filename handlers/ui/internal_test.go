package ui

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

func TestALinkExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := New(http.NotFoundHandler())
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

func TestManyTicketsPushOutOnlyTheirOwnTokensOldest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		held := newTickets(time.Hour)
		held.issue("others", "other")
		for i := range maxTickets + 1 {
			time.Sleep(time.Second)
			held.issue(strconv.Itoa(i), "greedy")
		}
		for secret, want := range map[string]bool{"others": true, "0": false, "1": true} {
			_, ok := held.read(secret)
			assert.Equal(t, want, ok)
		}
		time.Sleep(time.Hour)
		held.issue("late", "other")
		assert.Len(t, held.held, 1)
	})
}

func TestHistoryAndItsChartAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := New(http.NotFoundHandler())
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
	site := New(http.NotFoundHandler())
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
	gridAt := func(address string) taskGrid {
		request := httptest.NewRequest(http.MethodGet, address, nil)
		return newTaskGrid(&visit{request: request, query: request.URL.Query()}, 1_000_000, tasks)
	}
	whole := gridAt("/app")
	tones := map[string]int{}
	for _, c := range whole.cells {
		tones[c.tone]++
	}
	assert.Equal(t, map[string]int{"good": 499, "bad": 1, "good partly": 1, "busy": 2, "idle": 497}, tones)
	assert.Equal(t, 499_498, whole.notRun)
	assert.Equal(t, "Tasks 123000–123999: 999 succeeded, 1 failed, 0 running", whole.cells[123].label)
	assert.Equal(t, "Task 123456: failed", gridAt(whole.cells[123].url).cells[456].label)
	assert.Equal(t, whole.shown, gridAt("/app?from=2000000&to=3000000").shown)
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
