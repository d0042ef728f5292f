package install_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/test/harness"
)

// scratchHost is a directory that dpkg takes for the root of a machine.
type scratchHost struct {
	t       *testing.T
	sandbox *harness.Sandbox
}

func newScratchHost(t *testing.T, s *harness.Sandbox) scratchHost {
	h := scratchHost{t, s}
	require.NoError(t, os.MkdirAll(h.path("/var/lib/dpkg"), 0o755))
	s.Binary = h.path("/usr/bin/bobbin")
	return h
}

func (h scratchHost) path(name string) string { return h.sandbox.Path("root", name) }

func (h scratchHost) read(name string) string {
	content, err := os.ReadFile(h.path(name))
	require.NoError(h.t, err)
	return string(content)
}

// dpkg runs the package's scripts with this machine's programs, systemd's among them.
func (h scratchHost) dpkg(args ...string) {
	run(h.t, h.sandbox.Dir, slices.Concat([]string{
		"dpkg", "--root", h.path("/"), "--log", h.sandbox.Path("dpkg.log"), "--force-script-chrootless", "--force-depends",
	}, args)...)
}

// verifyUnits accepts one complaint: an old systemd's, about the setting that before-254.conf stands in for.
func (h scratchHost) verifyUnits() {
	units := h.t.TempDir()
	for name, from := range map[string]string{
		"bobbin-server.service":           "/lib/systemd/system/bobbin-server.service",
		"bobbin-agent.service":            "/lib/systemd/system/bobbin-agent.service",
		"bobbin-agent.service.d/old.conf": "/usr/share/bobbin/before-254.conf",
	} {
		path := filepath.Join(units, name)
		require.NoError(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(h.t, os.WriteFile(path, []byte(strings.ReplaceAll(h.read(from), "/usr/bin/bobbin", h.sandbox.Binary)), 0o644))
	}
	for line := range strings.Lines(run(h.t, units, "systemd-analyze", "verify", "./bobbin-server.service", "./bobbin-agent.service")) {
		if !strings.Contains(line, "bobbin-") {
			continue // about this machine's own units
		}
		assert.Contains(h.t, line, "DelegateSubgroup")
		_, err := os.Lstat(h.path("/etc/systemd/system/bobbin-agent.service.d/before-254.conf"))
		assert.NoError(h.t, err)
	}
}

// start runs a unit's command with its environment file and these edits to it, all below the scratch root.
func (h scratchHost) start(service string, edits ...string) *harness.Process {
	unit := h.read("/lib/systemd/system/" + service + ".service")
	setting := func(name string) string {
		return regexp.MustCompile(`(?m)^` + name + `=(.*)`).FindStringSubmatch(unit)[1]
	}
	reroot := strings.NewReplacer(" /", " "+h.path("/")+"/", "=/", "="+h.path("/")+"/").Replace
	defaults := regexp.MustCompile(`(?m)^\w+=.*`).FindAllString(reroot(h.read(setting("EnvironmentFile"))), -1)
	s := h.sandbox.With(slices.Concat(defaults, edits)...)
	return s.Launch(s.Program("sh", "-c", reroot("exec "+setting("ExecStart"))))
}
