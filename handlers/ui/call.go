package ui

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

// maxReplyBytes is how much of a reply is kept. Only a job's list of inputs can be longer.
const maxReplyBytes = 64 << 20

// caller makes calls on the API's handler with one token, and with no network between them.
type caller struct {
	api   http.Handler
	token string
}

func (c caller) client() *client.Client {
	return &client.Client{Client: &api.Client{Server: "/", Client: c}}
}

// Do returns a refusal as an *api.Problem, as any client does.
func (c caller) Do(r *http.Request) (*http.Response, error) {
	reply := &recorder{header: http.Header{}, status: http.StatusOK}
	c.record(reply, r)
	response := &http.Response{Request: r, StatusCode: reply.status, Header: reply.header, Body: io.NopCloser(&reply.body)}
	if reply.status < http.StatusBadRequest {
		return response, nil
	}
	refused, err := client.Decode[api.Problem](response, nil)
	if err != nil {
		refused = *problem(reply.status, http.StatusText(reply.status)) // the reply to HEAD has no body
	}
	return nil, &refused
}

// record keeps the start of a reply that is too long, which the API breaks off with a panic.
func (c caller) record(reply *recorder, r *http.Request) {
	defer func() {
		if reply.body.Len() == maxReplyBytes {
			_ = recover()
		}
	}()
	c.serve(reply, r)
}

func (c caller) serve(w http.ResponseWriter, r *http.Request) {
	r.Header.Set("Authorization", "Bearer "+c.token)
	if r.Body == nil {
		r.Body = http.NoBody
	}
	c.api.ServeHTTP(w, r)
}

type deliveryKey struct{}

// Deliver hands a reply as it is to the page that awaits it, if one does. The page may reorder a list, but changes no item.
func Deliver[T any](ctx context.Context, reply *T) bool {
	into, isAwaited := ctx.Value(deliveryKey{}).(**T)
	if isAwaited {
		*into = reply
	}
	return isAwaited
}

// delivered is [client.Decode] for a long list, which would spend most of a page's time becoming JSON and being read back.
func delivered[T any](v *visit, call func(context.Context) (*http.Response, error)) (T, error) {
	var reply *T
	response, err := call(context.WithValue(v.ctx, deliveryKey{}, &reply))
	if err != nil || reply == nil {
		return client.Decode[T](response, err)
	}
	return *reply, nil
}

// recorder keeps a reply in memory. The API's streams need it to flush and to take a deadline.
type recorder struct {
	body   bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header            { return r.header }
func (r *recorder) WriteHeader(status int)         { r.status = status }
func (*recorder) Flush()                           {}
func (*recorder) SetWriteDeadline(time.Time) error { return nil }

func (r *recorder) Write(data []byte) (int, error) {
	kept, err := r.body.Write(data[:min(len(data), maxReplyBytes-r.body.Len())])
	if kept < len(data) {
		err = io.ErrShortWrite
	}
	return kept, err
}

func problem(status int, detail string) *api.Problem {
	return &api.Problem{Status: status, Title: http.StatusText(status), Detail: detail}
}
