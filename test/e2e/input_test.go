package e2e_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/test/harness"
)

func TestABadSubmissionIsRefusedAndChangesNothing(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "allocation: {maximum: {memory: 8Gi}}")
	master := func(resources string) string {
		return `{"name": "x", "master": {"launch": {"command": ["true"]}, "resources": ` + resources + `}}`
	}
	for body, cause := range map[string]string{
		`{"name": `:                                       "JSON",
		`{"name": "x", "queu": "prod"}`:                   "queu",
		`{"name": "x", "queue": "other"}`:                 "other",
		`{"name": "x", "after": ["application_1_0001"]}`:  "application_1_0001",
		master(`{"memoryMiB": -1, "vcores": 1}`):          "memoryMiB",
		master(`{"memoryMiB": 0, "vcores": 0}`):           "zero",
		master(`{"memoryMiB": 9216, "vcores": 1}`):        "9Gi.*8Gi",
		`{"name": "` + strings.Repeat("x", 17<<20) + `"}`: "16 MiB",
	} {
		err := client.Done(c.Admin.SubmitAppWithBody(t.Context(), nil, "application/json", strings.NewReader(body)))
		require.Error(t, err, "%.80s", body)
		assert.Regexp(t, cause, err.Error())
		assert.Equal(t, 4, client.Status(err)/100, err)
		assert.NotEmpty(t, client.Code(err))
	}
	apps, err := client.Collect(c.Admin.Apps(t.Context(), api.ListAppsParams{}), 0)
	require.NoError(t, err)
	assert.Empty(t, apps)
}

func TestAWrongOrExpiredTokenIsRefused(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	brief, err := client.Decode[api.IssuedToken](c.Admin.CreateToken(t.Context(), api.TokenRequest{Role: api.TokenRoleUser, User: "analyst", ValidForMs: 1}))
	require.NoError(t, err)
	expired := c.Client(brief.Token)
	harness.Await(t, "the token to expire", func() bool {
		return client.Status(client.Done(expired.GetCluster(t.Context()))) == http.StatusUnauthorized
	})
	for token, cause := range map[string]string{"nonsense": "token", brief.Token: "expired", c.Token(api.TokenRoleJoin, ""): "join"} {
		result := c.With("BOBBIN_TOKEN=" + token).Run("apps")
		assert.Equal(t, 2, result.Code)
		assert.Contains(t, result.Stderr, cause)
		assert.NotContains(t, result.Stderr, token)
	}
}

func TestASecondServerLeavesTheFirstAlone(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	for _, flags := range [][]string{
		{"--data", c.Path("server"), "--listen", "127.0.0.1:0"},
		{"--data", c.Path("second"), "--listen", strings.TrimPrefix(c.URL, "http://")},
	} {
		result := c.Run(append([]string{"server"}, flags...)...)
		assert.Equal(t, 2, result.Code)
		assert.Contains(t, result.Stderr, "in use")
	}
	c.MustRun("apps")
}
