package workspace_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
)

func TestWhatAContainerLeftMountedIsNotDeleted(t *testing.T) {
	data, dirs := t.TempDir(), workspace.Root{Path: t.TempDir()}.Dirs("c")
	require.NoError(t, dirs.Create(account.Account{}, ""))
	thesis, mount := filepath.Join(data, "thesis"), filepath.Join(dirs.Temp, "my data")
	require.NoError(t, os.WriteFile(thesis, nil, 0o600))
	require.NoError(t, os.Mkdir(mount, 0o700))
	if err := syscall.Mount(data, mount, "", syscall.MS_BIND, ""); err != nil {
		t.Skip("this account cannot mount: ", err)
	}
	err := dirs.Remove()
	require.NoError(t, syscall.Unmount(mount, 0))
	assert.FileExists(t, thesis)
	require.ErrorContains(t, err, "my data")

	require.NoError(t, dirs.Remove())
	assert.NoDirExists(t, dirs.Temp)
}
