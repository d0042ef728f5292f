// Package install_test installs Bobbin as its users do, far from the checkout. `make test-install` runs it.
package install_test

import (
	"debug/elf"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/test/harness"
)

var debianPackage = flag.String("package", "", "the .deb to install")

// newSandbox returns a sandbox with no program in it.
func newSandbox(t *testing.T) *harness.Sandbox {
	if *debianPackage == "" {
		t.Skip("it needs a package: run `make test-install`")
	}
	s := harness.New(t)
	require.NoError(t, os.Remove(s.Binary))
	return s
}

func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%q: %s", command, output)
	return strings.TrimSpace(string(output))
}

func TestFromAGitURL(t *testing.T) {
	s := newSandbox(t)
	checkout, err := harness.Root()
	require.NoError(t, err)
	clone := s.Path("clone")
	run(t, s.Dir, "git", "clone", "--quiet", "--depth", "1", "file://"+checkout, clone)
	commit := run(t, clone, "git", "rev-parse", "--short=7", "HEAD")
	run(t, clone, "make", "install", "PREFIX="+s.Dir)
	require.NoError(t, os.RemoveAll(clone))

	assert.Contains(t, s.MustRun("version"), commit)
	output := s.MustRun("run", "--local", "-n", "2", "--", "sh", "-c", "echo task-$BOBBIN_TASK_INDEX")
	assert.ElementsMatch(t, []string{"task-0", "task-1"}, regexp.MustCompile(`task-\d`).FindAllString(output, -1))
}

func TestFromThePackage(t *testing.T) {
	s := newSandbox(t)
	if os.Geteuid() != 0 {
		t.Skip("the package makes an account, which needs root even in a scratch directory")
	}
	run(t, filepath.Dir(*debianPackage), "sha256sum", "--check", "SHA256SUMS")
	host := newScratchHost(t, s)
	host.dpkg("--install", *debianPackage)

	assert.Contains(t, s.MustRun("version"), "bobbin "+run(t, s.Dir, "dpkg-deb", "--field", *debianPackage, "Version")+" ")
	assert.Regexp(t, `(?m)^bobbin:`, host.read("/etc/passwd"))
	program, err := elf.Open(s.Binary)
	require.NoError(t, err)
	defer program.Close()
	assert.Nil(t, program.Section(".interp"), "the program is static")
	host.verifyUnits()

	server := host.start("bobbin-server", "LISTEN=127.0.0.1:0")
	url := "BOBBIN_URL=" + server.AwaitOutput(harness.URLPattern)
	admin := s.With(url, "BOBBIN_TOKEN_FILE="+host.path("/var/lib/bobbin/admin.token"))
	require.NoError(t, os.WriteFile(host.path("/etc/bobbin-join.token"), []byte(admin.MustRun("token", "create", "--join")), 0o600))
	agent := host.start("bobbin-agent", url)
	app := strings.TrimSpace(admin.MustRun("run", "--detach", "--", "sh", "-c", "echo x >>starts; until [ -e go ]; do sleep 0.1; done; echo done"))
	harness.Await(t, "the task to start", func() bool { return len(s.Lines("starts")) > 0 })

	// An upgrade, with the restart that KillMode=process makes.
	host.dpkg("--install", *debianPackage)
	agent.Stop()
	agent = agent.Again()
	s.Write("go", "")
	admin.MustRun("wait", app)
	assert.Contains(t, admin.MustRun("logs", app), "done")
	assert.Len(t, s.Lines("starts"), 1)

	agent.Stop()
	server.Stop()
	host.dpkg("--purge", "bobbin")
	assert.NoFileExists(t, s.Binary)
	assert.NoDirExists(t, host.path("/etc/systemd/system/bobbin-agent.service.d"))
	assert.FileExists(t, host.path("/var/lib/bobbin/admin.token"), "data outlives the package")
}
