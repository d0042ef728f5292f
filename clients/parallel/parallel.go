// Package parallel does the same work for many items, a few at a time.
package parallel

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Each calls do for every item, at most limit at once. The first error ends the others' context, and is returned.
func Each[T any](ctx context.Context, limit int, items []T, do func(ctx context.Context, index int, item T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error { return do(ctx, i, item) })
	}
	return group.Wait()
}
