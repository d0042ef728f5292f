package ui

import (
	"bytes"
	"io"
	"net/http"
	"time"

	"github.com/goccy/go-json"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

// caller makes calls on the API's handler with one token, and with no network between them.
type caller struct {
	api   http.Handler
	token string
}

// Do implements api.HttpRequestDoer.
func (c caller) Do(r *http.Request) (*http.Response, error) {
	reply := &recorder{header: http.Header{}, status: http.StatusOK}
	c.serve(reply, r)
	return &http.Response{StatusCode: reply.status, Body: io.NopCloser(&reply.Buffer)}, nil
}

func (c caller) serve(w http.ResponseWriter, r *http.Request) {
	r.Header.Set("Authorization", "Bearer "+c.token)
	if r.Body == nil {
		r.Body = http.NoBody
	}
	c.api.ServeHTTP(w, r)
}

// recorder keeps a reply in memory. The API's streams need it to flush and to take a deadline.
type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header            { return r.header }
func (r *recorder) WriteHeader(status int)         { r.status = status }
func (*recorder) Flush()                           {}
func (*recorder) SetWriteDeadline(time.Time) error { return nil }

// bodyOf returns the bytes of a reply, or its refusal as an *api.Problem.
func bodyOf(reply *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode < http.StatusBadRequest {
		return body, err
	}
	refused := new(api.Problem)
	if err := json.Unmarshal(body, refused); err != nil {
		return nil, err
	}
	return nil, refused
}

func decode[T any](reply *http.Response, err error) (value T, _ error) {
	body, err := bodyOf(reply, err)
	if err == nil {
		err = json.Unmarshal(body, &value)
	}
	return value, err
}

func problem(status int, detail string) *api.Problem {
	return &api.Problem{Status: status, Title: http.StatusText(status), Detail: detail}
}
