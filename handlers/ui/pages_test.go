package ui_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/handlers/contract"
)

const hostile = `"'></pre></title><img/src=x>`

func TestWhatUsersWriteStaysText(t *testing.T) {
	w := newWorld(t)
	j := w.startJob(w.admin, hostile, hostile)
	b := w.signIn(w.admin)
	w.fail(j, hostile)
	b.post("/ui/nodes/worker/drain", url.Values{"reason": {hostile}})
	query := url.Values{}
	for _, name := range []string{"q", "user", "queue", "state", "by", "log", "show", "window", "task", "from"} {
		query.Set(name, hostile)
	}
	for _, path := range j.pages() {
		got := b.get(path)
		assert.Contains(t, got.header.Get("Content-Security-Policy"), "default-src 'none'")
		assert.NotContains(t, got.body+b.read(path+"?"+query.Encode()), "<img/src", path)
		if path != "/ui/queues" {
			assert.Contains(t, got.body, html.EscapeString(hostile), path)
		}
	}
	for _, list := range []string{"/ui/apps/", "/ui/nodes/", "/ui/containers/"} {
		got := b.get(list + url.PathEscape(hostile))
		assert.Equal(t, http.StatusBadRequest, got.status, list)
		assert.NotContains(t, got.body, "<img/src", list)
	}
	download := b.get("/ui/containers/" + j.container + "/log?log=stdout")
	assert.Equal(t, "application/octet-stream", download.header.Get("Content-Type"))
	assert.Contains(t, download.header.Get("Content-Disposition"), "attachment")
}

func TestALogShowsItsEndWithoutTerminalCodes(t *testing.T) {
	w := newWorld(t)
	j := w.startJob(w.admin, "report", "")
	w.write(j, "first"+strings.Repeat("é", 50_000)+"\x1b[1;31mlast\x1b[0m!")
	page := w.signIn(w.admin).read("/ui/containers/" + j.container)
	assert.NotContains(t, page, "first")
	assert.Contains(t, page, `é</span><span class="ink-2 bold">last</span><span>!</span></pre>`)
}

func TestAWaitAndAFailureAreExplained(t *testing.T) {
	w := newWorld(t)
	j := w.startJob(w.admin, "report", "text")
	must[api.AllocateReply](t)(j.master.Allocate(t.Context(), api.AllocateRequest{Asks: []api.Ask{{ID: hostile, Count: 1, Resources: slot}}}))
	why := must[api.Explanation](t)(w.admin.ExplainApp(t.Context(), j.app))
	require.NotEmpty(t, why.Waits)
	b := w.signIn(w.admin)
	assert.Contains(t, b.read("/ui/apps/"+j.app), html.EscapeString(why.Waits[0].Summary))
	for _, path := range []string{"/ui/apps/" + j.app, follow(t, b.read("/ui/queues"), "show-activity"), "/ui/nodes/worker"} {
		assert.Contains(t, b.read(path), "Ask <bdi>"+html.EscapeString(hostile), path)
	}

	w.fail(j, "no input")
	page, ending := b.read("/ui/apps/"+j.app), must[api.Explanation](t)(w.admin.ExplainApp(t.Context(), j.app))
	assert.Contains(t, page, html.EscapeString(ending.Summary))
	assert.NotContains(t, page, "Why it waits")
}

func TestANodeListsItsContainersToEveryone(t *testing.T) {
	w := newWorld(t)
	j := w.startJob(w.issue(api.TokenRoleUser, "analyst"), hostile, "private output")
	stranger := w.signIn(w.issue(api.TokenRoleUser, "ci"))
	page := stranger.read("/ui/nodes/worker")
	assert.Contains(t, page, "<td>analyst</td>")
	assert.NotContains(t, page, "<img/src")
	assert.NotContains(t, page+stranger.read(follow(t, page, j.container)), "private output")

	w.fail(j, "")
	assert.NotContains(t, stranger.read("/ui/nodes/worker"), j.container)
}

func TestAJobWithNothingRunningShowsAsWaiting(t *testing.T) {
	w := newWorld(t)
	j := w.startJob(w.admin, "report", "")
	must[api.AllocateReply](t)(j.master.Allocate(t.Context(), api.AllocateRequest{Asks: []api.Ask{{ID: "large", Count: 1, Resources: api.Resources{MemoryMiB: 1 << 20, Vcores: 1}}}}))
	b := w.signIn(w.admin)
	countsAgreeWithLists := func(running, waiting int) {
		t.Helper()
		for state, want := range map[string]int{"running": running, "waiting": waiting} {
			page := b.read("/ui/apps?state=" + state)
			assert.Equal(t, want, strings.Count(page, `<tr id="application_`), state)
			assert.Contains(t, strings.ToLower(page), fmt.Sprintf("%s (%d)", state, want))
			assert.Contains(t, b.read("/ui/"), fmt.Sprintf("<strong>%d</strong> %s", want, state))
		}
	}
	assert.NotContains(t, b.read("/ui/apps"), ">Waiting<")
	countsAgreeWithLists(1, 0)
	must[api.App](t)(w.admin.UpdateApp(t.Context(), j.app, api.AppUpdate{Held: new(true)}))
	countsAgreeWithLists(0, 1)
	must[api.App](t)(w.admin.UpdateApp(t.Context(), j.app, api.AppUpdate{Held: new(false)}))
	must[api.HeartbeatReply](t)(j.node.Heartbeat(t.Context(), "worker", api.Heartbeat{
		Containers: []api.ContainerReport{{ID: j.container, State: api.ContainerReportStateCOMPLETED}},
	}))
	assert.Contains(t, b.read("/ui/apps"), ">Waiting<")
	w.addApps(w.admin, 1)
	countsAgreeWithLists(0, 2)
	assert.Contains(t, b.read("/ui/apps?q=shard"), "Waiting (1)")
}

// follow returns the address of the first link in a page whose tag matches a pattern.
func follow(t *testing.T, page, pattern string) string {
	t.Helper()
	tag := regexp.MustCompile(`<a [^>]*` + pattern + `[^>]*>`).FindString(page)
	require.NotEmpty(t, tag, pattern)
	return html.UnescapeString(regexp.MustCompile(`href="([^"]*)"`).FindStringSubmatch(tag)[1])
}

// inParallel makes calls side by side, so that they share their saves.
func inParallel(t testing.TB, count int, call func(i int) (*http.Response, error)) {
	var calls errgroup.Group
	calls.SetLimit(100)
	for i := range count {
		calls.Go(func() error { return client.Done(call(i)) })
	}
	require.NoError(t, calls.Wait())
}

func (w *world) addApps(owner *client.Client, count int) {
	inParallel(w.t, count, func(i int) (*http.Response, error) {
		return owner.SubmitApp(w.t.Context(), nil, api.Submission{Name: fmt.Sprint("shard-", i)})
	})
}

func (w *world) addNodes(count int) {
	join := w.issue(api.TokenRoleJoin, "")
	inParallel(w.t, count, func(i int) (*http.Response, error) {
		return join.RegisterNode(w.t.Context(), api.NodeRegistration{Name: fmt.Sprintf("n%05d", i), Rack: fmt.Sprintf("r%03d", i/10), Resources: slot})
	})
}

func TestApplicationsAreSearchedAndPaged(t *testing.T) {
	w := newWorld(t)
	j := w.startJob(w.issue(api.TokenRoleUser, "analyst"), "Report", "text")
	w.fail(j, "no input")
	w.addApps(w.admin, 60)
	b := w.signIn(w.admin)
	rows := func(path string) int { return strings.Count(b.read(path), `<tr id="application_`) }
	for query, want := range map[string]int{
		"": 50, "q=repo": 1, "q=+" + j.app: 1, "q=application_1_0001": 0, "user=NALY": 1, "q=%231": 1, "state=failed": 1, "state=running": 0, "queue=nowhere": 0, "q=shard-5&state=waiting": 11,
	} {
		assert.Equal(t, want, rows("/ui/apps?"+query), query)
	}
	assert.Contains(t, b.read("/ui/apps?q=absent"), "No applications match")
	assert.Equal(t, 10, rows(follow(t, b.read("/ui/apps?q=shard"), "page-Next")), "the search carries over")
}

func TestAHeatMapOfManyNodesLeadsToEach(t *testing.T) {
	w := newWorld(t)
	w.addNodes(1002)
	must[api.Node](t)(w.admin.DrainNode(t.Context(), "n01001", api.DrainRequest{}))
	b := w.signIn(w.admin)
	page := b.read("/ui/nodes")
	assert.Equal(t, 501, strings.Count(page, `title="2 nodes from`))
	assert.Equal(t, 50, strings.Count(page, `<tr id="node-`))
	assert.Equal(t, "/ui/nodes/n01001", follow(t, b.read(follow(t, page, "marked")), "marked"))
	assert.Contains(t, b.read("/ui/nodes?page=999"), "1,001–1,002 of 1,002")
	assert.Equal(t, 10, strings.Count(b.read("/ui/nodes?q=R007"), `<tr id="node-`))
}

func TestTheReferenceHasEveryOperationAndNoDeadLink(t *testing.T) {
	page := newWorld(t).newBrowser().read("/docs")
	operations, err := contract.Load()
	require.NoError(t, err)
	anchors := map[string]bool{}
	for _, id := range regexp.MustCompile(` id="([^"]+)"`).FindAllStringSubmatch(page, -1) {
		anchors[id[1]] = true
	}
	for _, op := range operations {
		assert.True(t, anchors[op.ID], op.ID)
	}
	for _, link := range regexp.MustCompile(`href="#([^"]+)"`).FindAllStringSubmatch(page, -1) {
		assert.True(t, anchors[link[1]], link[1])
	}
}

func BenchmarkPagesOfALargeCluster(b *testing.B) {
	w := newWorld(b)
	w.addNodes(10_000)
	for user := range 10 {
		w.addApps(w.issue(api.TokenRoleUser, fmt.Sprint("user-", user)), 9_999)
	}
	large := must[api.Submitted](b)(w.admin.SubmitApp(b.Context(), nil, api.Submission{Name: "large", TaskCount: 1_000_000}))
	visitor := w.signIn(w.admin)
	for name, path := range map[string]string{
		"overview": "/ui/", "nodes": "/ui/nodes", "queues": "/ui/queues", "apps": "/ui/apps", "search": "/ui/apps?q=absent", "app": "/ui/apps/" + large.ID,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(len(visitor.read(path))), "page-bytes")
			}
		})
	}
}

func TestALinkInALogCannotMakeAHugePage(t *testing.T) {
	w := newWorld(t)
	j := w.startJob(w.admin, "report", "")
	w.write(j, "\x1b]8;;https://a.example/?"+strings.Repeat("&", 1000)+"\a"+strings.Repeat("x\x1b[1mx\x1b[m", 7000)+"last")
	page := w.signIn(w.admin).read("/ui/containers/" + j.container)
	require.Less(t, len(page), 4<<20)
	assert.Contains(t, page, ">last</a>")
}
