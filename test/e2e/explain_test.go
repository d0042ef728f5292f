package e2e_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/bobbin-cluster/bobbin/test/harness"
)

func TestRunSaysWhyItWaits(t *testing.T) {
	t.Parallel()
	run := harness.StartCluster(t, "").Start("run", "--", "true")
	run.AwaitOutput(`bobbin: Never, as things stand: the cluster has no nodes`)
	run.Signal(syscall.SIGINT)
	assert.Equal(t, 3, run.Wait().Code)
}
