package e2e_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/test/harness"
)

// hangMount mounts a FUSE file system that nobody serves. It answers no call until its device is closed.
func hangMount(t *testing.T, mount string) (device *os.File) {
	t.Helper()
	require.NoError(t, os.Mkdir(mount, 0o755))
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err == nil {
		t.Cleanup(func() { _ = device.Close() })
		err = syscall.Mount("hung", mount, "fuse", 0, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", device.Fd()))
	}
	if err != nil {
		t.Skip("this account cannot mount a FUSE file system: ", err)
	}
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(mount, syscall.MNT_DETACH)) })
	return device
}

func TestAHungMountHoldsUpOnlyTheContainerThatNeedsIt(t *testing.T) {
	t.Parallel()
	c := oneNodeCluster(t, "")
	mount := c.Path("hung")
	device := hangMount(t, mount)
	script := c.Write("script", "#!"+mount+"/interpreter\n")
	require.NoError(t, os.Chmod(script, 0o755))
	submit := func(program string) string {
		id := c.MustRun("run", "--detach", "--env", "PATH="+mount, "--", program)
		harness.Await(t, "the task to be sent to its node", func() bool { return c.App(id).Tasks.Running == 1 })
		return id
	}
	stuck := submit(script)
	for _, program := range []string{"program", script} {
		unwanted := submit(program)
		assert.Equal(t, "fine", c.MustRun("run", "--env", "PATH=/bin:"+mount, "echo", "fine"))
		c.MustRun("kill", unwanted)
	}
	require.NoError(t, device.Close())
	assert.Equal(t, 1, c.Run("wait", stuck).Code)
}

func TestAStoppedContainerDoesNotWaitToCollectFromAHungMount(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	c.StartAgent("n1", "--stop-grace", "300ms")
	hangMount(t, filepath.Join(c.Work, "hung"))
	u := newTenant(t, c, "")
	for i, script := range []string{"echo ready", "echo ready; exec sleep 600"} { // the stop finds it collecting, or running
		launch := u.inWork(script)
		launch.Collect = []string{"hung/*"}
		ask := u.ask(oneSlot, launch)
		harness.Await(t, "its output", func() bool {
			all := c.Containers(u.id)
			return len(all) > i && u.log(all[i], "stdout") != ""
		})
		u.stop(c.Containers(u.id)[i])
		assert.Contains(t, u.await(ask, api.ContainerStateCOMPLETED).Diagnostics, "does not answer")
	}
}

// takeCall answers a FUSE device's greeting, and then takes a call and leaves it open. Nothing can kill its caller now.
func takeCall(t *testing.T, device *os.File) {
	t.Helper()
	const idAt, replyBytes, major, minor = 8, 80, 7, 31
	call := make([]byte, 1<<20)
	_, err := syscall.Read(int(device.Fd()), call)
	require.NoError(t, err)
	reply := make([]byte, replyBytes)
	_, err = binary.Encode(reply, binary.NativeEndian, struct {
		Bytes, Errno uint32
		ID           uint64
		Major, Minor uint32
	}{replyBytes, 0, binary.NativeEndian.Uint64(call[idAt:]), major, minor})
	require.NoError(t, err)
	_, err = device.Write(reply)
	require.NoError(t, err)
	_, err = syscall.Read(int(device.Fd()), call)
	require.NoError(t, err)
}

func TestAnAgentRestartsWhileAMountHangs(t *testing.T) {
	t.Parallel()
	for name, needMount := range map[string]func(*api.Launch){
		"collecting": func(launch *api.Launch) { launch.Collect = []string{"hung/*"} },
		"viewing":    func(launch *api.Launch) { launch.Dir, launch.ViewOfDir = launch.Dir+"/hung", true },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.StartCluster(t, "")
			agent := c.StartAgent("n1")
			device := hangMount(t, filepath.Join(c.Work, "hung"))
			u := newTenant(t, c, "")
			launch := u.inWork("true")
			needMount(&launch)
			ask := u.ask(oneSlot, launch)
			takeCall(t, device)

			agent.Signal(syscall.SIGTERM)
			agent.Wait()
			agent.Again()
			assert.Equal(t, "fine", c.MustRun("run", "echo", "fine"))
			require.NoError(t, device.Close())
			u.await(ask, api.ContainerStateCOMPLETED)
		})
	}
}

func TestHungViewsHoldUpNoOtherLaunch(t *testing.T) {
	t.Parallel()
	const hung = 20 // more than are made at a time
	c := harness.StartCluster(t, "")
	c.StartAgent("n1", "--vcores", "32", "--memory", "64Gi")
	device := hangMount(t, filepath.Join(c.Work, "hung"))
	u := newTenant(t, c, "")
	launch := u.inWork("true")
	launch.Dir, launch.ViewOfDir = launch.Dir+"/hung", true
	for range hung {
		u.ask(oneSlot, launch)
	}
	takeCall(t, device)

	assert.Equal(t, "fine", c.MustRun("run", "--file", c.Write("text", "fine"), "cat", "text"))
	waiting := c.Containers(u.id)
	require.Len(t, waiting, hung)
	for _, container := range waiting {
		assert.NotEqual(t, api.ContainerStateCOMPLETED, container.State)
	}
	require.NoError(t, device.Close())
}

func TestASlowLookupHoldsUpOnlyItsUsersContainers(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only a root agent looks accounts up")
	}
	t.Parallel()
	c := harness.StartCluster(t, "")
	getent := c.Write("getent", `#!/bin/sh
cd "$(dirname "$0")"
if [ "$2" = slow ]; then touch asked; until [ -e answer ]; do sleep 0.05; done; fi
exit 2`)
	require.NoError(t, os.Chmod(getent, 0o755))
	dir := filepath.Dir(getent)
	agent := c.With("PATH="+dir+":"+os.Getenv("PATH")).Command("agent", "--data", c.Path("n1"), "--server", c.URL,
		"--token-file", c.Write("join", c.Token(api.TokenRoleJoin, "")), "--vcores", "4", "--memory", "8Gi", "--stop-on-exit")
	c.Launch(agent)

	slow := c.With("BOBBIN_TOKEN="+c.Token(api.TokenRoleUser, "slow")).MustRun("run", "--detach", "true")
	harness.Await(t, "the lookup", func() bool { return syscall.Access(filepath.Join(dir, "asked"), 0) == nil })
	assert.Equal(t, "fine", c.MustRun("run", "echo", "fine"))
	c.Write("answer", "")
	c.MustRun("wait", slow)
	assert.Len(t, c.App(slow).Attempts, 1, "the lookup had to time out before the other job could run")
}
