package e2e_test

import (
	"io/fs"
	"net/http"
	"os"
	"os/user"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/test/harness"
)

func TestStrangersSeeNothingPrivate(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	c := harness.StartCluster(t, "")
	node := addPlainNode(t, c, api.NodeRegistration{Name: "n", Resources: oneSlot})
	owner, stranger := c.Token(api.TokenRoleUser, "analyst"), c.Token(api.TokenRoleUser, "ci")
	launch := api.Launch{Command: []string{secret}, Env: map[string]string{"KEY": secret}}
	app := answer[api.Submitted](t)(c.Client(owner).SubmitApp(t.Context(), nil, api.Submission{
		Name: "report", MaxAttempts: 1, Master: &api.MasterSpec{Resources: api.Resources{MemoryMiB: 32}, Launch: launch},
	})).ID
	order := node.beat(api.Heartbeat{WaitMs: 30_000}).Start[0]
	answer[api.MasterRegistered](t)(c.Client(order.MasterToken).RegisterMaster(t.Context(), api.MasterRegistration{TrackingURL: "http://head.example/" + secret}))
	node.beat(api.Heartbeat{Containers: []api.ContainerReport{{ID: order.ID, State: api.ContainerReportStateCOMPLETED, ExitCode: 1, Diagnostics: secret}}})
	c.Settled(app)

	for _, path := range []string{"/v1/apps", "/v1/apps/" + app, "/v1/apps/" + app + "/submission", "/v1/apps/" + app + "/containers", "/v1/containers/" + order.ID} {
		assert.Contains(t, rawCall(t, c, owner, http.MethodGet, path, nil).body, secret, path)
		assert.NotContains(t, rawCall(t, c, stranger, http.MethodGet, path, nil).body, secret, path)
	}
	tokens := answer[api.TokenList](t)(c.Client(stranger).ListTokens(t.Context(), nil)).Tokens
	require.Len(t, tokens, 1)
	assert.Equal(t, "ci", tokens[0].User)
	for _, private := range []string{secret, owner, order.MasterToken, c.Admin.Token()} {
		assert.NotContains(t, c.Server.Output()+c.MustRun("audit"), private)
	}
}

func TestTokensFromTheCommandLine(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	token := c.MustRun("token", "create", "--user", "analyst", "--group", "science,ops", "--valid-for", "7d")
	me := answer[api.Cluster](t)(c.Client(token).GetCluster(t.Context())).Caller
	assert.Equal(t, []string{"science", "ops"}, me.Groups)
	assert.Equal(t, me.CreatedAt.AddDate(0, 0, 7), me.ExpiresAt)
	assert.Regexp(t, me.ID+` +user +analyst +science,ops`, c.MustRun("token", "list"))

	analyst := c.With("BOBBIN_URL=", "BOBBIN_TOKEN_FILE=")
	login := analyst.Command("login", c.URL)
	login.Stdin = strings.NewReader("\ufeff" + token + "\r\n") // as PowerShell pipes it
	assert.Contains(t, analyst.Launch(login).Wait().Stdout, "as analyst (user)")
	analyst.MustRun("queues")
	assert.Contains(t, analyst.Run("login", c.URL, "--token-file", c.Write("join", c.MustRun("token", "create", "--join"))).Stderr, "not a person's")
	assert.Contains(t, analyst.Run("audit").Stderr, "needs a token with the role admin, and this one has the role user")

	assert.NotContains(t, c.Run("token", "revoke", token).Stderr, token)
	c.MustRun("token", "revoke", me.ID)
	c.RestartServer()
	assert.Contains(t, analyst.Run("queues").Stderr, "the token has been revoked")
	assert.NotContains(t, c.MustRun("token", "list"), me.ID)
	assert.Regexp(t, `token.revoke +`+me.ID, c.MustRun("audit", "--limit", "1"))

	for _, flags := range [][]string{{}, {"--join", "--user", "a"}, {"--join", "--admin"}, {"--join", "--group", "g"}, {"--user", "a b"}, {"--join", "--valid-for", "0s"}} {
		result := c.Run(append([]string{"token", "create"}, flags...)...)
		assert.Equal(t, 2, result.Code, flags)
		assert.Empty(t, result.Stdout)
	}
}

func TestTheAdminTokenIsPrivateAndKeptGood(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	path := c.Path("server", "admin.token")
	current := func() string {
		for name, want := range map[string]fs.FileMode{path: 0o600, c.Path("server"): 0o700} {
			info, err := os.Stat(name)
			require.NoError(t, err)
			assert.Equal(t, want, info.Mode().Perm())
		}
		token, err := client.ReadToken(path)
		require.NoError(t, err)
		c.Admin.SetToken(token)
		assert.Equal(t, api.TokenRoleAdmin, c.Totals().Caller.Role)
		return token
	}
	first := current()
	if starter, err := user.Current(); err == nil {
		assert.Equal(t, starter.Username, c.Totals().Caller.User)
	}
	c.RestartServer()
	assert.Equal(t, first, current())

	require.NoError(t, os.Chmod(path, 0o644))
	c.MustRun("token", "revoke", c.Totals().Caller.ID)
	second := current()
	assert.NotEqual(t, first, second)

	require.NoError(t, os.Remove(path))
	c.RestartServer()
	third := current()
	assert.NotEqual(t, second, third)

	c.MustRun("token", "rotate", "--retire-after", "0s")
	current()
	refusedAs(t, "invalid_token")(c.Client(third).GetCluster(t.Context()))
	assert.Len(t, answer[api.TokenList](t)(c.Admin.ListTokens(t.Context(), nil)).Tokens, 1)
}

func TestRotationRenewsTheTokensOfNodesAndMasters(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	node, master := addPlainNode(t, c, api.NodeRegistration{Name: "n", Resources: oneSlot}), startPlainMaster(t, c)
	assert.Empty(t, node.beat(api.Heartbeat{}).Token+master.call(api.AllocateRequest{}).Token)

	c.MustRun("token", "rotate")
	old := node.Token()
	node.SetToken(node.beat(api.Heartbeat{}).Token)
	master.SetToken(master.call(api.AllocateRequest{}).Token)
	assert.NotEqual(t, old, node.Token())
	master.until(askFor("a", 1, "true"), 1, 0)
	reply := node.beat(api.Heartbeat{})
	assert.Len(t, reply.Start, 1)
	assert.Empty(t, reply.Token)
}

func TestAHeartbeatThatOutlastsItsKeyGetsNoStarts(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	node := addPlainNode(t, c, api.NodeRegistration{Name: "n", Resources: api.Resources{MemoryMiB: 4096, Vcores: 4}})
	node.beat(api.Heartbeat{Seq: 1, Full: true})
	answers := make(chan error, 2)
	for _, seq := range []api.Sequence{2, 3} {
		go func() {
			answers <- client.Done(node.Heartbeat(t.Context(), "n", api.Heartbeat{Seq: seq, Ack: node.cursor, WaitMs: 60_000}))
		}()
	}
	require.NoError(t, <-answers) // the older call, so the newer one is parked

	c.MustRun("token", "rotate", "--retire-after", "0s")
	c.MustRun("run", "--detach", "--", "true")
	assert.Equal(t, http.StatusUnauthorized, client.Status(<-answers))
}

func TestOneNodeCannotTakeAnothersName(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	ctx, joiner := t.Context(), c.Client(c.Token(api.TokenRoleJoin, ""))
	node := addPlainNode(t, c, api.NodeRegistration{Name: "n", Resources: oneSlot})
	refusedAs(t, "name_taken")(joiner.RegisterNode(ctx, api.NodeRegistration{Name: "n", Resources: oneSlot, Secret: strings.Repeat("x", 16)}))
	refusedAs(t, "name_taken")(joiner.RegisterNode(ctx, api.NodeRegistration{Name: "n", Resources: oneSlot}))
	node.beat(api.Heartbeat{})

	c.MustRun("nodes", "remove", "n")
	refusedAs(t, "node_removed")(node.RegisterNode(ctx, node.registration))
	answer[api.NodeRegistered](t)(joiner.RegisterNode(ctx, api.NodeRegistration{Name: "n", Resources: oneSlot}))
	refusedAs(t, "node_replaced")(node.Heartbeat(ctx, "n", api.Heartbeat{}))
}

func TestEveryChangeByAPersonIsAudited(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	addPlainNode(t, c, api.NodeRegistration{Name: "n", Resources: oneSlot})
	app := startPlainMaster(t, c).id
	answer[api.App](t)(c.Admin.UpdateApp(t.Context(), app, api.AppUpdate{Priority: new(1)}))
	c.MustRun("kill", app)
	assert.Regexp(t, `n +DECOMMISSIONED .*new\\x1bdisks`, c.MustRun("nodes", "drain", "n", "--reason", "new\x1bdisks", "--within", "10m"))
	assert.Contains(t, c.MustRun("nodes", "--state", "decommissioned"), "DECOMMISSIONED")
	assert.Regexp(t, `n +RUNNING`, c.MustRun("nodes", "resume", "n"))
	c.MustRun("nodes", "remove", "n")
	c.MustRun("config", "apply", c.Write("new.yaml", "scheduler: fifo"))
	c.MustRun("token", "rotate")

	entries, err := client.Collect(c.Admin.Audit(t.Context(), api.ListAuditParams{Limit: new(2)}), 0)
	require.NoError(t, err)
	var actions []string
	for _, entry := range entries {
		actions = append(actions, entry.Action)
	}
	assert.Equal(t, strings.Fields("key.rotate config.apply node.remove node.resume node.drain app.kill app.update app.submit token.create"), actions)
}

func TestDevBorrowsTheLoginAndGivesItBack(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "scheduler: fifo")
	person := c.With("BOBBIN_URL=", "BOBBIN_TOKEN_FILE=")
	person.MustRun("login", c.URL, "--token-file", c.Path("server", "admin.token"))

	dev := person.Start("dev", "--listen", "127.0.0.1:0")
	dev.AwaitOutput(harness.URLPattern)
	assert.Contains(t, person.MustRun("nodes"), "RUNNING")
	dev.Stop()
	assert.Zero(t, dev.Wait().Code)
	assert.Equal(t, "scheduler: fifo", person.MustRun("config", "show"))
	left, err := os.ReadDir(c.Path("tmp"))
	require.NoError(t, err)
	assert.Empty(t, left)

	assert.Contains(t, person.Run("dev", "--listen", "0.0.0.0:0").Stderr, "is not a loopback address")
}

func TestATokenWrittenToAFileIsPrivate(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	require.NoError(t, c.Program("sh", "-c", `umask 022; "$0" token create --join >"$1"`, c.Binary, c.Path("join.token")).Run())
	info, err := os.Stat(c.Path("join.token"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}
