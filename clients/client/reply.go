package client

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/goccy/go-json"
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Decode reads the JSON reply of a call.
func Decode[T any](response *http.Response, err error) (T, error) {
	var value T
	return decodeOver(value, response, err)
}

// decodeOver uses the room that value's slices have.
func decodeOver[T any](value T, response *http.Response, err error) (T, error) {
	if err != nil {
		return value, err
	}
	defer response.Body.Close()
	data := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(data)
	data.Reset()
	if _, err := data.ReadFrom(response.Body); err != nil {
		return value, err
	}
	if err := json.Unmarshal(data.Bytes(), &value); err != nil {
		return value, undecodable(response, data.Bytes(), err)
	}
	return value, nil
}

// undecodable allows for a proxy that passes off part of a reply as the whole.
func undecodable(response *http.Response, reply []byte, err error) error {
	from := response.Request.URL
	if !json.Valid(reply) {
		return &UnreachableError{URL: from.Scheme + "://" + from.Host, Err: fmt.Errorf("the reply is cut short, or is not a Bobbin server's: %w", err)}
	}
	return fmt.Errorf("the reply from %s is not a Bobbin server's: %w", from.Host, err)
}

// Done ends a call whose reply is empty or not wanted.
func Done(response *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// Stream returns the reply of a call as bytes. The caller closes it.
func Stream(response *http.Response, err error) (io.ReadCloser, error) {
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}
