package e2e_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/test/harness"
)

func TestTheCurlWalkThroughAsWritten(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the walk-through needs curl")
	}
	page, err := os.ReadFile("../../docs/api.md")
	require.NoError(t, err)
	var script strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
		script.Write(block[1])
	}
	c := harness.StartCluster(t, "")
	c.StartAgent("n1")

	shell := c.With("BOBBIN_TOKEN=" + c.Admin.Token())
	result := shell.Launch(shell.Program("sh", "-euc", script.String())).Wait()
	require.Zero(t, result.Code, result.Stderr)
	assert.True(t, strings.HasSuffix(result.Stdout, "\nSUCCEEDED\n"), result.Stdout)
	assert.NotContains(t, result.Stdout, `"detail"`)
	app := regexp.MustCompile(`application_\d+_\d+`).FindString(result.Stdout)
	assert.Equal(t, 2, strings.Count(c.MustRun("logs", app), "hello from container_"))
}
