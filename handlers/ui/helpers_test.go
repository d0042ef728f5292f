package ui_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/server"
)

var slot = api.Resources{MemoryMiB: 256, Vcores: 1}

// world is a server in this process, whose nodes and masters the test plays.
type world struct {
	t     testing.TB
	url   string
	admin *client.Client
}

func newWorld(t testing.TB) *world {
	s, err := server.Start(t.Context(), server.Options{DataDir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	w := &world{t: t, url: s.URL}
	w.admin = w.client(s.AdminToken)
	return w
}

// must takes the reply to a call that has to succeed.
func must[T any](t testing.TB) func(*http.Response, error) T {
	return func(reply *http.Response, err error) T {
		t.Helper()
		value, err := client.Decode[T](reply, err)
		require.NoError(t, err)
		return value
	}
}

func (w *world) client(token string) *client.Client {
	c, err := client.New(client.Config{URL: w.url, Token: token})
	require.NoError(w.t, err)
	w.t.Cleanup(c.Close)
	return c
}

func (w *world) issue(role api.TokenRole, user string) *client.Client {
	return w.client(must[api.IssuedToken](w.t)(w.admin.CreateToken(w.t.Context(), api.TokenRequest{Role: role, User: user})).Token)
}

// job is an application with one task, which runs on the node "worker" and has written text.
type job struct {
	app, container string
	master, node   *client.Client
}

// startJob puts text into every field that a user, a master or a node is free to fill.
func (w *world) startJob(owner *client.Client, name, text string) job {
	t, ctx := w.t, w.t.Context()
	var j job
	j.node = w.client(must[api.NodeRegistered](t)(w.issue(api.TokenRoleJoin, "").RegisterNode(ctx, api.NodeRegistration{
		Name: "worker", Resources: slot, Rack: name, Address: name, Version: name, Attributes: map[string]string{name: name},
	})).Token)
	must[api.HeartbeatReply](t)(j.node.Heartbeat(ctx, "worker", api.Heartbeat{Full: true}))

	submitted := must[api.Submitted](t)(owner.SubmitApp(ctx, nil, api.Submission{Name: name, Type: name, Tags: []string{name}, TaskCount: 1}))
	j.app, j.master = submitted.ID, w.client(submitted.MasterToken)
	must[api.MasterRegistered](t)(j.master.RegisterMaster(ctx, api.MasterRegistration{TrackingURL: "https://master.example/" + text}))
	ask := api.Ask{ID: name, Count: 1, Resources: slot, Launch: &api.Launch{Command: []string{"work"}}, Tasks: []api.TaskRange{{End: 1}}}
	reply := must[api.AllocateReply](t)(j.master.Allocate(ctx, api.AllocateRequest{Asks: []api.Ask{ask}, WaitMs: 60_000}))
	require.Len(t, reply.Granted, 1)
	j.container = reply.Granted[0].ID
	w.write(j, text)
	return j
}

// write begins the task's stdout.
func (w *world) write(j job, text string) {
	chunk, err := json.Marshal(api.OutputChunk{ContainerID: j.container, Name: "stdout", Data: []byte(text)})
	require.NoError(w.t, err)
	must[api.OutputReceipt](w.t)(j.node.PushOutputWithBody(w.t.Context(), "worker", "application/x-ndjson", strings.NewReader(string(chunk)+"\n")))
}

// fail ends the task and then the application, with these diagnostics.
func (w *world) fail(j job, diagnostics string) {
	t, ctx := w.t, w.t.Context()
	must[api.HeartbeatReply](t)(j.node.Heartbeat(ctx, "worker", api.Heartbeat{
		Containers: []api.ContainerReport{{ID: j.container, State: api.ContainerReportStateCOMPLETED, ExitCode: 1, Diagnostics: diagnostics}},
	}))
	must[api.App](t)(j.master.FinishMaster(ctx, api.Finish{FinalStatus: api.FinishFinalStatusFAILED, Diagnostics: diagnostics}))
}

func (j job) pages() []string {
	return []string{"/ui/", "/ui/apps", "/ui/queues", "/ui/nodes", "/ui/nodes/worker", "/ui/apps/" + j.app, "/ui/containers/" + j.container}
}

// browser keeps cookies, follows redirects, and adds its session's key to addresses as the script does.
type browser struct {
	*world
	http.Client
	home string
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (w *world) newBrowser() *browser {
	jar, err := cookiejar.New(nil)
	require.NoError(w.t, err)
	return &browser{w, http.Client{Jar: jar}, "/ui/"}
}

func (w *world) link(as *client.Client) string {
	return must[api.SignInLink](w.t)(as.CreateSignInLink(w.t.Context())).Path
}

func (w *world) signIn(as *client.Client) *browser {
	b := w.newBrowser()
	b.read(w.link(as))
	return b
}

// send takes headers as name, value, name, value.
func (b *browser) send(method, path string, form url.Values, headers ...string) reply {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), method, b.url+strings.Replace(path, "/ui/", b.home, 1), strings.NewReader(form.Encode()))
	require.NoError(b.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := b.Do(request)
	require.NoError(b.t, err)
	defer response.Body.Close()
	if response.Request.Response != nil && strings.HasPrefix(path, "/ui/sign-in") {
		b.home = response.Request.URL.Path
	}
	body, err := io.ReadAll(response.Body)
	require.NoError(b.t, err)
	return reply{response.StatusCode, response.Header, string(body)}
}

func (b *browser) get(path string) reply { return b.send(http.MethodGet, path, nil) }

func (b *browser) post(path string, form url.Values) reply {
	return b.send(http.MethodPost, path, form, "Sec-Fetch-Site", "same-origin")
}

// read returns a page that has to be there.
func (b *browser) read(path string) string {
	b.t.Helper()
	got := b.get(path)
	require.Equal(b.t, http.StatusOK, got.status, "%s: %s", path, got.body)
	return got.body
}
