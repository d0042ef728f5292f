package client

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/goccy/go-json"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	// maxStreamedBytes keeps a call from holding up the stream's pings on a slow link. A larger one is worth a request of its own.
	maxStreamedBytes = 32 << 10
	// The pauses between tries to get a stream.
	firstRedial, lastRedial = time.Second, 5 * time.Minute
)

// ErrReplaced is the cause with which to cancel a [Line]'s call when the next is about to follow.
// With any other, the line hangs up, so that the server knows that nobody listens.
var ErrReplaced = errors.New("a newer call replaces this one")

// Line makes the calls that a node or a master repeats for as long as it lives, one at a time. It sends them on a call
// stream, where they cost far less. While it cannot have one, as behind some proxies, it makes plain calls.
type Line[Request, Reply any] struct {
	client  *Client
	lasts   context.Context
	upgrade Upgrade
	plain   func(ctx context.Context, body io.Reader) (*http.Response, error)

	stream    *callStream[Reply] // may be nil
	dialAt    time.Time
	redials   backoff.ExponentialBackOff
	hasWarned bool
}

// Heartbeats returns a node's line. Its stream closes when ctx ends.
func (c *Client) Heartbeats(ctx context.Context, node string) *Line[api.Heartbeat, api.HeartbeatReply] {
	return &Line[api.Heartbeat, api.HeartbeatReply]{
		client: c, lasts: ctx, redials: newRedials(),
		upgrade: func(ctx context.Context, editor api.RequestEditorFn) (*http.Response, error) {
			return c.StreamHeartbeats(ctx, node, editor)
		},
		plain: func(ctx context.Context, body io.Reader) (*http.Response, error) {
			return c.HeartbeatWithBody(ctx, node, jsonType, body)
		},
	}
}

// Allocations returns a master's line. Its stream closes when ctx ends.
func (c *Client) Allocations(ctx context.Context) *Line[api.AllocateRequest, api.AllocateReply] {
	return &Line[api.AllocateRequest, api.AllocateReply]{
		client: c, lasts: ctx, redials: newRedials(),
		upgrade: func(ctx context.Context, editor api.RequestEditorFn) (*http.Response, error) {
			return c.StreamAllocations(ctx, editor)
		},
		plain: func(ctx context.Context, body io.Reader) (*http.Response, error) {
			return c.AllocateWithBody(ctx, jsonType, body)
		},
	}
}

const jsonType = "application/json"

func newRedials() backoff.ExponentialBackOff {
	return backoff.ExponentialBackOff{InitialInterval: firstRedial, MaxInterval: lastRedial, Multiplier: 2, RandomizationFactor: 0.5}
}

// StayPlain opens no stream for a while.
func (l *Line[Request, Reply]) StayPlain(d time.Duration) { l.dialAt = time.Now().Add(d) }

// Call makes one call, and fails as a plain one does.
func (l *Line[Request, Reply]) Call(ctx context.Context, request Request) (reply Reply, err error) {
	message := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(message)
	message.Reset()
	message.Write(make([]byte, api.CallNumberBytes))
	if err := json.NewEncoder(message).Encode(request); err != nil {
		return reply, err
	}
	noStream := l.connect(ctx)
	switch {
	case NeverConnected(noStream) && len(l.client.servers) == 1: // of several, another may have refused only the stream
		return reply, noStream
	case l.stream != nil && message.Len() <= maxStreamedBytes:
		return l.callOnStream(ctx, message.Bytes())
	}
	// The transport may still read the body after the call has returned.
	reply, err = Decode[Reply](l.plain(ctx, bytes.NewReader(bytes.Clone(message.Bytes()[api.CallNumberBytes:]))))
	if NeverConnected(noStream) && !NeverConnected(err) {
		l.StayPlain(l.redials.NextBackOff())
	}
	if noStream != nil && !l.hasWarned && (err == nil || Code(noStream) == "not_websocket") {
		l.hasWarned = true
		l.client.log.Warn("making plain calls, which cost the server more than a stream", "cause", noStream.Error())
	}
	return reply, err
}

// connect opens a stream if there is none and one is due.
func (l *Line[Request, Reply]) connect(ctx context.Context) (err error) {
	if l.stream != nil && (l.stream.token != l.client.Token() || l.stream.ended.Err() != nil) {
		l.hangUp()
	}
	if l.stream != nil || time.Now().Before(l.dialAt) {
		return nil
	}
	l.stream, err = dialCallStream[Reply](ctx, l.lasts, l.client, l.upgrade)
	if err != nil && !NeverConnected(err) && !errors.Is(err, context.Canceled) {
		l.StayPlain(l.redials.NextBackOff())
	}
	return err
}

func (l *Line[Request, Reply]) callOnStream(ctx context.Context, message []byte) (reply Reply, err error) {
	s := l.stream
	number := s.awaited.Add(1)
	binary.BigEndian.PutUint64(message, number)
	if err = s.socket.Send(message); err == nil {
		var a answer[Reply]
		if a, err = s.await(ctx, number); err == nil {
			l.redials.Reset()
			return a.reply, a.err
		}
	}
	if !errors.Is(context.Cause(ctx), ErrReplaced) {
		// Plain calls come next, so that nothing that is wrong only with streams can silence the caller.
		l.hangUp()
		l.StayPlain(l.redials.NextBackOff())
	}
	return reply, l.client.servers[s.server].unanswered(ctx, err)
}

func (l *Line[Request, Reply]) hangUp() {
	if l.stream.close(); l.stream.socket.wire.wasSilent.Load() {
		l.client.passOver(l.stream.server)
	}
	l.stream = nil
}
