package e2e_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/test/harness"
)

// eventStream reads server-sent events, and remembers where to resume.
type eventStream struct {
	t      *testing.T
	lines  *bufio.Scanner
	lastID string
}

func followEvents(t *testing.T, as *client.Client, params api.StreamEventsParams) *eventStream {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	t.Cleanup(cancel)
	body, err := client.Stream(as.StreamEvents(ctx, &params))
	require.NoError(t, err)
	t.Cleanup(func() { _ = body.Close() })
	return &eventStream{t: t, lines: bufio.NewScanner(body)}
}

// next returns the next events, each in a few words.
func (s *eventStream) next(count int) (told []string) {
	s.t.Helper()
	for len(told) < count {
		require.True(s.t, s.lines.Scan(), "the stream ended after %q: %v", told, s.lines.Err())
		switch field, value, _ := strings.Cut(s.lines.Text(), ": "); field {
		case "id":
			s.lastID = value
		case "data":
			assert.NotContains(s.t, value, "private")
			var e api.ClusterEvent
			require.NoError(s.t, json.Unmarshal([]byte(value), &e))
			words := fmt.Sprint(e.Kind, " ", e.State, " ", e.Reason)
			if e.Settled {
				words += "settled"
			}
			told = append(told, strings.TrimSpace(words))
		}
	}
	return told
}

func TestEventsTellEachChangeOnceAndResume(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	monitor := c.Client(c.Token(api.TokenRoleMonitor, ""))
	all := followEvents(t, monitor, api.StreamEventsParams{})
	node := addPlainNode(t, c, api.NodeRegistration{Name: "n1", Resources: oneSlot})
	node.beat(api.Heartbeat{Full: true})
	assert.Equal(t, []string{"node RUNNING"}, all.next(1))
	beforeApps := all.lastID

	other, master := startPlainMaster(t, c), startPlainMaster(t, c)
	master.until(askFor("a", 1, "private"), 1, 0)
	id := node.beat(api.Heartbeat{}).Start[0].ID
	node.beat(api.Heartbeat{Containers: []api.ContainerReport{{ID: id, State: "RUNNING"}}})
	master.call(api.AllocateRequest{Progress: new(0.5)})
	node.beat(api.Heartbeat{Containers: []api.ContainerReport{{ID: id, State: "COMPLETED", ExitCode: 3, Diagnostics: "private"}}})
	answer[api.App](t)(c.Admin.KillApp(t.Context(), master.id))
	life := []string{"app ACCEPTED", "app RUNNING", "container STARTING", "container RUNNING", "container COMPLETED FAILED", "app KILLED settled"}
	assert.Equal(t, life, all.next(2 + len(life))[2:])

	assert.Equal(t, life, followEvents(t, monitor, api.StreamEventsParams{LastEventID: &beforeApps, App: &master.id}).next(len(life)))
	containers := []api.EventKind{api.EventKindContainer}
	assert.Equal(t, life[2:5], followEvents(t, monitor, api.StreamEventsParams{LastEventID: &beforeApps, Kind: &containers}).next(3))
	refusedAs(t, "unknown_app")(monitor.StreamEvents(t.Context(), &api.StreamEventsParams{App: new("application_1_0099")}))

	c.RestartServer()
	resumed := followEvents(t, c.Admin, api.StreamEventsParams{LastEventID: &all.lastID})
	answer[api.AllocateReply](t)(c.Client(other.Token()).Allocate(t.Context(), api.AllocateRequest{Progress: new(0.5)}))
	answer[api.App](t)(c.Admin.KillApp(t.Context(), other.id))
	assert.Equal(t, []string{"reset", "app KILLED settled"}, resumed.next(2))
}

func TestMetricsCountWorkUnderBoundedLabels(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "queues: [{name: people, onDemand: {}}]")
	token := strings.TrimSpace(c.MustRun("token", "create", "--monitor"))
	addPlainNode(t, c, api.NodeRegistration{Name: "chosen-node", Resources: slots(2)}).beat(api.Heartbeat{Full: true})
	user := c.Token(api.TokenRoleUser, "chosen-user")
	startMasterAs(t, c, user, api.Submission{Queue: "root.people.chosen-a"}).until(askFor("a", 5, "true"), 2, 0)
	answer[api.App](t)(c.Admin.KillApp(t.Context(), startMasterAs(t, c, user, api.Submission{Queue: "root.people.chosen-b"}).id))
	rawCall(t, c, user, http.MethodGet, "/metrics", nil)
	rawCall(t, c, user, http.MethodGet, "/chosen-path", nil)

	text := rawCall(t, c, token, http.MethodGet, "/metrics", nil).body
	assert.NotContains(t, text, "chosen")
	assert.Subset(t, strings.Split(text, "\n"), []string{
		`bobbin_ready 1`,
		`bobbin_nodes{state="RUNNING"} 1`,
		`bobbin_nodes{state="LOST"} 0`,
		`bobbin_apps{state="RUNNING"} 1`,
		`bobbin_apps_submitted_total 2`,
		`bobbin_apps_settled_total{final_status="KILLED"} 1`,
		`bobbin_containers 2`,
		`bobbin_container_wait_seconds_count 2`,
		`bobbin_containers_completed_total{reason="PREEMPTED"} 0`,
		`bobbin_capacity{resource="memory"} 5.36870912e+08`,
		`bobbin_queue_used{queue="root.people",resource="vcores"} 2`,
		`bobbin_queue_waiting_containers{queue="root.people"} 3`,
		`bobbin_call_duration_seconds_count{operation="submitApp"} 2`,
		`bobbin_refusals_total{code="wrong_role",operation="getMetrics"} 1`,
	})
}

func TestAParkedCallThatIsGivenUpIsNoRefusal(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	app := answer[api.Submitted](t)(c.Admin.SubmitApp(t.Context(), nil, api.Submission{Name: "waits"}))
	metrics := func() string { return rawCall(t, c, c.Admin.Token(), http.MethodGet, "/metrics", nil).body }
	for !strings.Contains(metrics(), `_count{operation="getApp"}`) {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		err := client.Done(c.Admin.GetApp(ctx, app.ID, &api.GetAppParams{WaitMs: new(harness.Patience.Milliseconds())}))
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
	assert.NotContains(t, metrics(), "bobbin_refusals_total")
}

func TestLogsCanBeJSONFromALevel(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	server := s.Start("server", "--data", s.Path("server"), "--listen", "127.0.0.1:0", "--log-format", "json", "--log-level", "debug")
	rawCall(t, &harness.Cluster{URL: server.AwaitOutput(harness.URLPattern)}, "", http.MethodGet, "/metrics", nil)
	var entry struct{ Level, Operation, Code string }
	require.NoError(t, json.Unmarshal([]byte(server.AwaitOutput(`\{.*call refused.*\}`)), &entry))
	assert.Equal(t, "{DEBUG getMetrics no_token}", fmt.Sprint(entry))
	assert.Contains(t, s.Run("agent", "--log-format", "xml").Stderr, "text and json")
}

func TestABackupIsAudited(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	c.MustRun("backup", "copy.db")
	assert.Equal(t, "backup.download", auditLog(t, c)[0].Action)
}

func TestAnOversizedUploadIsRefusedBeforeItIsSent(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	nothing, sender := io.Pipe()
	defer sender.Close()
	announce := func(_ context.Context, r *http.Request) error {
		r.ContentLength = 1 << 50
		return nil
	}
	refusedAs(t, "file_too_large")(c.Admin.UploadFileWithBody(t.Context(), strings.Repeat("0", 64), "application/octet-stream", nothing, announce))
}
