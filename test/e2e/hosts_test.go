package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/test/harness"
)

// network is hosts in network namespaces, joined to each other and to nothing else. The first holds the switch.
type network struct {
	*harness.Sandbox
	t *testing.T
}

func newNetwork(t *testing.T, head string, others ...string) network {
	if _, err := exec.LookPath("ip"); err != nil || os.Geteuid() != 0 {
		t.Skip("network namespaces need root and iproute2")
	}
	n := network{harness.New(t), t}
	for _, host := range append([]string{head}, others...) {
		if output, err := exec.Command("ip", "netns", "add", n.namespace(host)).CombinedOutput(); err != nil {
			t.Skipf("this root may not make network namespaces: %s", output)
		}
		t.Cleanup(func() { assert.NoError(t, exec.Command("ip", "netns", "delete", n.namespace(host)).Run()) })
		n.ip(host, "link set lo up")
	}
	n.ip(head, "link add switch up type bridge")
	n.ip(head, "address add 192.0.2.1/24 dev switch")
	for i, host := range others {
		n.ip(head, fmt.Sprintf("link add to-%s type veth peer name eth0 netns %s", host, n.namespace(host)))
		n.ip(head, fmt.Sprintf("link set to-%s master switch up", host))
		n.ip(host, fmt.Sprintf("address add 192.0.2.%d/24 dev eth0", i+2))
		n.ip(host, "link set eth0 up")
	}
	return n
}

func (n network) namespace(host string) string { return filepath.Base(n.Dir) + "-" + host }

func (n network) ip(host, command string) {
	n.t.Helper()
	output, err := exec.Command("ip", append([]string{"-n", n.namespace(host)}, strings.Fields(command)...)...).CombinedOutput()
	require.NoError(n.t, err, "ip %s: %s", command, output)
}

func (n network) start(host string, args ...string) *harness.Process {
	return n.Launch(n.Program("ip", slices.Concat([]string{"netns", "exec", n.namespace(host), n.Binary}, args)...))
}

func (n network) run(host string, args ...string) string {
	n.t.Helper()
	result := n.start(host, args...).Wait()
	require.Zero(n.t, result.Code, "%v: %s", args, result.Stderr)
	return strings.TrimSpace(result.Stdout)
}

func (n network) awaitNodes(want map[string]api.NodeState) {
	n.t.Helper()
	harness.Await(n.t, fmt.Sprint("the nodes to be ", want), func() bool {
		var list api.NodeList
		require.NoError(n.t, json.Unmarshal([]byte(n.run("head", "nodes", "--json")), &list))
		return len(list.Nodes) == len(want) && !slices.ContainsFunc(list.Nodes, func(node api.Node) bool { return node.State != want[node.Name] })
	})
}

func TestThreeHostsOverTLSOutlastAPartition(t *testing.T) {
	t.Parallel()
	const url = "https://192.0.2.1:8088"
	n := newNetwork(t, "head", "east", "west")
	config := n.Write("config.yaml", "nodes: {expiry: 5s}")
	n.start("head", "server", "--data", n.Path("server"), "--listen", "192.0.2.1:8088", "--config", config).AwaitOutput("https://")
	user := n
	n.Sandbox = n.With("BOBBIN_URL="+url, "BOBBIN_TOKEN_FILE="+n.Path("server", "admin.token"))

	join := n.Write("join.token", n.run("head", "token", "create", "--join"))
	for _, host := range []string{"east", "west"} {
		n.start(host, "agent", "--name", host, "--data", n.Path(host), "--server", url, "--token-file", join, "--vcores", "2", "--memory", "8Gi")
	}
	n.awaitNodes(map[string]api.NodeState{"east": api.NodeStateRUNNING, "west": api.NodeStateRUNNING})

	user.Sandbox = user.With("BOBBIN_URL="+url, "BOBBIN_TOKEN="+n.run("head", "token", "create", "--user", "analyst"))
	n.Write("started", "")
	// A task on the west host never ends by itself.
	run := user.start("east", "run", "-n", "4", "--", "sh", "-c",
		`echo $BOBBIN_NODE >> started; until [ -e go-$BOBBIN_NODE ]; do sleep 0.1; done; echo $BOBBIN_TASK_INDEX $BOBBIN_NODE`)
	harness.Await(t, "four tasks", func() bool { return len(n.Lines("started")) == 4 })

	n.ip("head", "link set to-west nomaster")
	n.awaitNodes(map[string]api.NodeState{"east": api.NodeStateRUNNING, "west": api.NodeStateLOST})
	n.Write("go-east", "")
	result := run.Wait()
	require.Zero(t, result.Code, result.Stderr)
	assert.ElementsMatch(t, []string{"0 east", "1 east", "2 east", "3 east"}, strings.Split(strings.TrimSpace(result.Stdout), "\n"))
	require.NotEmpty(t, n.ContainerProcesses("BOBBIN_NODE", "west"), "across the partition, the tasks run on")

	n.ip("head", "link set to-west master switch")
	n.awaitNodes(map[string]api.NodeState{"east": api.NodeStateRUNNING, "west": api.NodeStateRUNNING})
	harness.Await(t, "the west host to kill what was given up", func() bool { return len(n.ContainerProcesses("BOBBIN_NODE", "west")) == 0 })
}
