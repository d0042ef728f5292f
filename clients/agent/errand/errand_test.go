package errand_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/collect"
	"github.com/bobbin-cluster/bobbin/clients/agent/errand"
)

func TestMain(m *testing.M) {
	errand.RunIfWorker()
	m.Run()
}

var (
	ample = collect.Limit{Bytes: 1 << 30}
	large = bytes.Repeat([]byte("0123456789"), 300_000) // more than a pipe holds
)

func selectLarge(ctx context.Context, t *testing.T) *errand.Selection {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "large"), large, 0o600))
	files, err := errand.NewPool(t.Context()).Select(ctx, account.Account{}, dir, collect.Choice{Patterns: []string{"large"}}, func() {})
	require.NoError(t, err)
	t.Cleanup(files.Close)
	return files
}

func TestAnArchiveHasNothingOfThoseThatWereGivenUp(t *testing.T) {
	files := selectLarge(t.Context(), t)
	for _, size := range []int64{1, 200_000, int64(len(large))} {
		_, err := io.CopyN(io.Discard, files.Pack(ample, ample), size)
		require.NoError(t, err)
	}
	entries := tar.NewReader(files.Pack(ample, ample))
	_, err := entries.Next()
	require.NoError(t, err)
	content, err := io.ReadAll(entries)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(large, content))
}

func TestAnArchiveThatIsCutShortEndsInAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	files := selectLarge(ctx, t)
	_, err := io.ReadAll(files.Pack(collect.Limit{Bytes: 1, Reason: errors.New("no room")}, ample))
	require.ErrorContains(t, err, "no room")

	cancel()
	for err = nil; err == nil; { // the worker may finish one before it hears
		var archive []byte
		if archive, err = io.ReadAll(files.Pack(ample, ample)); err == nil {
			require.Greater(t, len(archive), len(large))
		}
	}
	assert.ErrorIs(t, err, context.Canceled)
}

func TestWorkIsRepeatedWhenItsWorkerIsKilled(t *testing.T) {
	tries := 0
	err := errand.Persist(t.Context(), func() error {
		archive := selectLarge(t.Context(), t).Pack(ample, ample)
		if tries++; tries == 1 {
			workers, err := (&process.Process{Pid: int32(os.Getpid())}).Children()
			require.NoError(t, err)
			for _, worker := range workers {
				_ = worker.Kill() // those of earlier tests may have ended
			}
		}
		_, err := io.ReadAll(archive)
		return err
	})
	require.NoError(t, err)
	assert.Equal(t, 2, tries)
}

// The agent tells a failing disk from a failing launch by the errno.
func TestAnErrorKeepsItsErrno(t *testing.T) {
	_, err := errand.NewPool(t.Context()).NewView(t.Context(), account.Account{}, os.DevNull, t.TempDir())
	assert.ErrorIs(t, err, syscall.ENOTDIR)
}
