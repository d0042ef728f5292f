package machine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const listing = "WARNING: infoROM is corrupted\n0, GPU-aa-11\r\n1, GPU-bb-22\n2, GPU-cc-33"

func script(t *testing.T, name, body string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body), 0o755))
	return path
}

func TestOnlyVisibleGPUsAreOffered(t *testing.T) {
	assert.Equal(t, []string{"GPU-aa-11", "GPU-bb-22", "GPU-cc-33"}, parseGPUs(listing, nil))
	assert.Equal(t, []string{"GPU-aa-11", "GPU-cc-33"}, parseGPUs(listing, new("2, GPU-aa")))
	assert.Empty(t, parseGPUs(listing, new("")))
}

func TestAMissingToolMeansNoGPUsAndABrokenOneIsAnError(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	gpus, err := GPUs(t.Context(), nil)
	require.NoError(t, err)
	assert.Empty(t, gpus)

	t.Setenv("PATH", filepath.Dir(script(t, "nvidia-smi", "echo no driver; exit 9")))
	_, err = GPUs(t.Context(), nil)
	assert.ErrorContains(t, err, "no driver")
}

func FuzzParseGPUs(f *testing.F) {
	f.Add(listing, "0,GPU-b")
	f.Fuzz(func(t *testing.T, listing, visible string) {
		all := parseGPUs(listing, nil)
		for _, id := range parseGPUs(listing, &visible) {
			require.Contains(t, all, id)
			require.False(t, strings.ContainsAny(id, ", \n"), "it would not fit in a list")
		}
	})
}

func TestHealthScripts(t *testing.T) {
	require.NoError(t, CheckScript(t.Context(), script(t, "s", "echo no ERROR here"), time.Minute))
	require.ErrorContains(t, CheckScript(t.Context(), script(t, "s", "echo; echo ERROR too hot"), time.Minute), "ERROR too hot")
	require.ErrorContains(t, CheckScript(t.Context(), script(t, "s", "echo broken >&2; exit 3"), time.Minute), "exit status 3): broken")
	require.ErrorContains(t, CheckScript(t.Context(), script(t, "s", "sleep 600"), 50*time.Millisecond), "did not end")
	windows := filepath.Join(t.TempDir(), "s")
	require.NoError(t, os.WriteFile(windows, []byte("#!/bin/sh\r\n"), 0o755))
	require.ErrorContains(t, CheckScript(t.Context(), windows, time.Minute), "CRLF")
}

func TestDisks(t *testing.T) {
	require.NoError(t, CheckDisk(t.TempDir(), 1))
	require.ErrorContains(t, CheckDisk(t.TempDir(), 1<<40), "is full")
	require.ErrorContains(t, CheckDisk(filepath.Join(t.TempDir(), "absent"), 1), "cannot write")
}
