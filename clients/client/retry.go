package client

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/pause"
)

// Forever is the patience of a caller that retries until its context ends.
const Forever time.Duration = 1<<63 - 1

const (
	firstPause   = 20 * time.Millisecond
	longestPause = time.Second
	settleWait   = 30 * time.Second
)

// Retry makes a call, and repeats it with growing pauses while its error is [Repeatable]. It returns
// the last error once patience, counted from the first failure, has run out, and ctx.Err() if ctx ends.
func Retry[T any](ctx context.Context, patience time.Duration, call func() (T, error)) (T, error) {
	pauses := backoff.ExponentialBackOff{
		InitialInterval: firstPause, MaxInterval: longestPause, Multiplier: 2, RandomizationFactor: 0.5,
	}
	value, err := call()
	for failedAt := time.Now(); Repeatable(err); value, err = call() {
		wait := pauses.NextBackOff()
		if later, ok := errors.AsType[*postponed](err); ok {
			wait += later.wait
		}
		left := patience - time.Since(failedAt)
		if left <= 0 {
			break
		}
		if err := pause.For(ctx, min(wait, left)); err != nil {
			return value, err
		}
	}
	return value, err
}

// Repeat is [Retry] for a call that returns only an error.
func Repeat(ctx context.Context, patience time.Duration, call func() error) error {
	_, err := Retry(ctx, patience, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

// AwaitSettled returns an application once it has ended, its processes are gone and its logs are
// complete. It outlasts each absence of the server that is shorter than patience.
func (c *Client) AwaitSettled(ctx context.Context, id api.AppID, patience time.Duration) (api.App, error) {
	for {
		// Only a first try parks, so that the server's return is seen at once and renews the patience.
		params := &api.GetAppParams{WaitMs: new(settleWait.Milliseconds())}
		app, err := Retry(ctx, patience, func() (api.App, error) {
			defer func() { params = nil }()
			return Decode[api.App](c.GetApp(ctx, id, params))
		})
		if err != nil || app.Settled {
			return app, err
		}
	}
}
