package watch_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/batch/watch"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

func TestAQuietStreamThatLastedRenewsThePatience(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) > 1 {
			_, _ = io.WriteString(w, `{"end":true}`+"\n")
			return
		}
		_ = http.NewResponseController(w).Flush()
		time.Sleep(3 * time.Second) // the quiet is what is tested
	}))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	defer server.Close()
	c, err := client.New(client.Config{URL: server.URL})
	require.NoError(t, err)
	defer c.Close()
	stream := watch.Stream{Client: c, App: "app", Follow: true}
	require.NoError(t, stream.CopyTo(t.Context(), watch.NewPrinter(watch.NewScreen(io.Discard, io.Discard, false), watch.Options{})))
}
