package client

import (
	"context"
	"net/http"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

// WithLength states the size of an upload, so that one that is too large is refused before it is sent.
func WithLength(size int64) api.RequestEditorFn {
	return func(_ context.Context, request *http.Request) error {
		request.ContentLength = size
		return nil
	}
}
