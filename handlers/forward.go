package handlers

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/bobbin-cluster/bobbin/core/pause"
)

const (
	// leaderWait is how long a call is held for an election to end, which is better than to refuse it.
	leaderWait = 2500 * time.Millisecond
	// lastWords is how long a leader that has lost its place may go on with a reply.
	lastWords = 300 * time.Millisecond
)

// Relay answers each call through the leader: this server, or the one that it forwards the call to.
type Relay struct {
	self      string
	leader    func() (address string, stays context.Context)
	transport http.RoundTripper
	standby   http.Handler
	ready     chan struct{} // closed by SetReady
	reign     atomic.Pointer[reign]
}

// A reign is a time in which this server leads, or the wait for one.
type reign struct {
	begun   chan struct{}
	handler http.Handler
	lasts   context.Context
	working sync.RWMutex
}

// NewRelay takes this server's peer address, a function that returns the leader's and a context
// that ends when that changes, the way to reach a peer, and the handler of a Server with no engine.
func NewRelay(self string, leader func() (string, context.Context), transport http.RoundTripper, standby http.Handler) *Relay {
	y := &Relay{self: self, leader: leader, transport: transport, standby: standby, ready: make(chan struct{})}
	y.reign.Store(&reign{begun: make(chan struct{})})
	return y
}

// SetReady says, once, that this server has done all that belongs to its start. Until then /readyz fails, whoever leads.
func (y *Relay) SetReady() { close(y.ready) }

func (y *Relay) awaitReady(ctx context.Context) bool {
	return pause.Until(ctx, y.ready, leaderWait) == nil && isClosed(y.ready)
}

// Lead answers calls with the handler until ctx ends, and returns when the last of them has.
func (y *Relay) Lead(ctx context.Context, handler http.Handler) {
	current := y.reign.Load()
	current.handler, current.lasts = handler, ctx
	close(current.begun)
	<-ctx.Done()
	y.reign.Store(&reign{begun: make(chan struct{})})
	current.working.Lock() // for good
}

// ServeHTTP answers a client. What describes one process is never forwarded.
func (y *Relay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path := r.URL.Path; path == "/healthz" || path == "/metrics" || strings.HasPrefix(path, "/debug/pprof/") {
		if own := y.reign.Load(); !isClosed(own.begun) || !own.serve(w, r) {
			y.standby.ServeHTTP(w, r)
		}
		return
	}
	if r.URL.Path == "/readyz" && !y.awaitReady(r.Context()) {
		refuseUnled(w, "no_leader", "this server is starting, and needs a leader to finish: see that most of the servers are running, and read its log")
		return
	}
	y.route(w, r, true)
}

// ServeForwarded answers a call that a peer has forwarded. It goes no further, so none can circle.
func (y *Relay) ServeForwarded(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get(echo.HeaderXForwardedProto) == "http" {
		r = r.WithContext(r.Context())
		r.TLS = nil // as the caller sees it
	}
	y.route(w, r, false)
}

func (y *Relay) route(w http.ResponseWriter, r *http.Request, mayForward bool) {
	waiting, stop := context.WithTimeout(r.Context(), leaderWait)
	defer stop()
	for waiting.Err() == nil {
		leader, stays := y.leader()
		var begun <-chan struct{}
		own := y.reign.Load()
		switch {
		case leader == y.self:
			begun = own.begun
		case leader == "":
		case !mayForward:
			stop()
		case y.forward(stays, w, r, leader):
			return
		}
		select {
		case <-begun:
			if own.serve(w, r) {
				return
			}
			stop()
		case <-stays.Done():
		case <-waiting.Done():
		}
	}
	refuseUnled(w, "no_leader", "no server leads the cluster, or this one is cut off from the others. "+
		"The call had no effect: try again, and see that most of the servers are running")
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// serve reports false, having done nothing, if the reign is over.
func (g *reign) serve(w http.ResponseWriter, r *http.Request) bool {
	if g.lasts.Err() != nil || !g.working.TryRLock() {
		return false
	}
	defer g.working.RUnlock()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer whenDone(g.lasts, func() {
		cancel()
		setDeadlines(w, time.Now().Add(leaderWait)) // a caller that has stalled must not hold up the next reign
	})()
	g.handler.ServeHTTP(w, r.WithContext(ctx))
	return true
}

// whenDone is [context.AfterFunc] with a stop that waits for cut, since nothing may touch a reply after its handler has returned.
func whenDone(ctx context.Context, cut func()) (stop func()) {
	var cutting sync.WaitGroup
	cutting.Add(1)
	spare := context.AfterFunc(ctx, func() {
		defer cutting.Done()
		cut()
	})
	return func() {
		if !spare() {
			cutting.Wait()
		}
	}
}

// forward reports false, having done nothing, if the leader cannot be dialled, or leaves a read unanswered.
func (y *Relay) forward(stays context.Context, w http.ResponseWriter, r *http.Request, leader string) (isAnswered bool) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(stays, func() { time.AfterFunc(lastWords, cancel) })()
	defer holdConnection(ctx)()
	setDeadlines(w, time.Time{}) // the leader knows which calls are streams, and ends those that stall
	if asksForSocket(r) {
		defer whenDone(ctx, func() { setDeadlines(w, time.Now().Add(leaderWait)) })() // the proxy would wait for a caller that has stalled
	}
	isAnswered = true
	proxy := httputil.ReverseProxy{
		Transport: y.transport,
		Rewrite: func(call *httputil.ProxyRequest) {
			call.Out.URL.Scheme, call.Out.URL.Host = "https", leader
			call.SetXForwarded()
		},
		ErrorLog: log.New(io.Discard, "", 0), // the caller is told
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" || r.Method == http.MethodGet || r.Method == http.MethodHead {
				isAnswered = false
				return
			}
			refuseUnled(w, "leader_lost", "the leading server stopped answering during the call, which may or may not have taken effect: send it again")
		},
	}
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(r.Body) // it may be needed again
	proxy.ServeHTTP(w, r)
	return isAnswered
}

func setDeadlines(w http.ResponseWriter, deadline time.Time) {
	control := http.NewResponseController(w)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline) // they fail only on a closed connection
}

func refuseUnled(w http.ResponseWriter, code, detail string) {
	w.Header().Set(echo.HeaderContentType, "application/problem+json")
	w.WriteHeader(http.StatusServiceUnavailable)
	_ = json.NewEncoder(w).Encode(problem(http.StatusServiceUnavailable, code, "%s", detail)) // a caller that has gone needs no answer
}
