package chaos_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	maxArmed = 64
	// strayLife bounds a copy of a call that nobody waits for, since the server may park it.
	strayLife = time.Second
)

type mishapKind int

const (
	dropCall    mishapKind = iota // the server never hears it
	dropReply                     // the server acts, and the caller never hears
	delayCall                     // it arrives late
	repeatCall                    // it arrives now, and again later
	strayCall                     // the caller sees a failure, and yet it arrives later
	mishapKinds                   // how many there are
)

type mishap struct {
	kind  mishapKind
	delay time.Duration
}

// proxy passes calls to the server. Each armed mishap befalls one call.
type proxy struct {
	url      string
	armed    chan mishap
	befallen atomic.Int64

	next   *http.Transport
	strays sync.WaitGroup
}

func startProxy(t *testing.T, serverURL string) *proxy {
	target, err := url.Parse(serverURL)
	require.NoError(t, err)
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	p := &proxy{armed: make(chan mishap, maxArmed), next: &http.Transport{Protocols: protocols}}
	server := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:    p,
		ErrorLog:     slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	server.Config.Protocols = protocols
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		p.strays.Wait()
	})
	p.url = server.URL
	return p
}

func (p *proxy) arm(m mishap) {
	select {
	case p.armed <- m:
	default:
	}
}

func (p *proxy) RoundTrip(request *http.Request) (*http.Response, error) {
	select {
	case m := <-p.armed:
		p.befallen.Add(1)
		return p.mishandle(request, m)
	default:
		return p.next.RoundTrip(request)
	}
}

func (p *proxy) mishandle(request *http.Request, m mishap) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	send := func(ctx context.Context) (*http.Response, error) {
		again := request.Clone(ctx)
		again.Body = io.NopCloser(bytes.NewReader(body))
		return p.next.RoundTrip(again)
	}
	sendUnheard := func() {
		ctx, cancel := context.WithTimeout(context.Background(), strayLife)
		defer cancel()
		if response, err := send(ctx); err == nil {
			response.Body.Close()
		}
	}
	if m.kind == repeatCall || m.kind == strayCall {
		p.strays.Go(func() {
			time.Sleep(m.delay)
			sendUnheard()
		})
	}
	switch m.kind {
	case delayCall:
		time.Sleep(m.delay)
		return send(request.Context())
	case repeatCall:
		return send(request.Context())
	case dropReply:
		sendUnheard()
	}
	return nil, io.ErrUnexpectedEOF
}
