package server_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/cmd/bobbin/server"
	"github.com/bobbin-cluster/bobbin/handlers/certs"
	"github.com/bobbin-cluster/bobbin/persistence/raftstore"
)

func startGrowing(t *testing.T, dir string) *server.Server {
	s, err := server.Start(t.Context(), server.Options{DataDir: dir, Listen: "127.0.0.1:0", MayGrow: true})
	require.NoError(t, err)
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- s.Wait(ctx) }()
	t.Cleanup(func() {
		stop()
		assert.NoError(t, <-ended)
		assert.NoError(t, s.Close())
	})
	return s
}

func joining(t *testing.T, first *server.Server) server.Options {
	return server.Options{
		DataDir: t.TempDir(), Listen: "127.0.0.1:0", PeerListen: "127.0.0.1:0", Join: first.URL, JoinTokenFile: first.AdminTokenFile,
	}
}

func TestARunningSingleServerIsJoined(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	second, err := server.Start(t.Context(), joining(t, startGrowing(t, dir)))
	require.NoError(t, err)
	assert.True(t, second.IsOneOfSeveral)
	assert.True(t, raftstore.IsMember(dir))
	assert.FileExists(t, second.AdminTokenFile)
	assert.NoError(t, second.Close())
}

func TestASingleServerThatCannotGrowGoesOnAndSaysWhy(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := startGrowing(t, dir)
	require.NoError(t, os.WriteFile(filepath.Join(dir, raftstore.DirName), nil, 0o600))
	_, err := server.Start(t.Context(), joining(t, first))
	assert.ErrorContains(t, err, "not a directory")
}

func TestOnlySomeServersCannotHaveTheOperatorsCertificate(t *testing.T) {
	t.Parallel()
	pair, err := certs.NewCA()
	require.NoError(t, err)
	like := joining(t, startGrowing(t, t.TempDir()))
	unlike := like
	unlike.CertFile = filepath.Join(t.TempDir(), "pair.pem")
	unlike.KeyFile = unlike.CertFile
	require.NoError(t, os.WriteFile(unlike.CertFile, pair, 0o600))

	for range 2 { // when it joins, and when it starts again
		_, err = server.Start(t.Context(), unlike)
		require.ErrorContains(t, err, "run without --tls-cert")
		second, err := server.Start(t.Context(), like)
		require.NoError(t, err)
		require.NoError(t, second.Close())
	}
}
