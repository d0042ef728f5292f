package client

import (
	"context"
	"iter"
	"slices"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

const largestPage = 1000

// Apps yields the applications that match, newest first. Like every list, it
// fetches a page only when it is needed, and ends at the first error.
// The filter's Limit is the size of a page, which is by default the largest.
func (c *Client) Apps(ctx context.Context, filter api.ListAppsParams) iter.Seq2[api.App, error] {
	return paged(func(page *api.Page, room []api.App) ([]api.App, string, error) {
		filter.Page, filter.Limit = page, pageSize(filter.Limit)
		response, err := c.ListApps(ctx, &filter)
		list, err := decodeOver(api.AppList{Apps: room}, response, err)
		return list.Apps, list.NextPage, err
	})
}

// Containers yields an application's containers that match, oldest first.
func (c *Client) Containers(ctx context.Context, id api.AppID, filter api.ListContainersParams) iter.Seq2[api.Container, error] {
	return paged(func(page *api.Page, room []api.Container) ([]api.Container, string, error) {
		filter.Page, filter.Limit = page, pageSize(filter.Limit)
		response, err := c.ListContainers(ctx, id, &filter)
		list, err := decodeOver(api.ContainerList{Containers: room}, response, err)
		return list.Containers, list.NextPage, err
	})
}

// Nodes yields the nodes that match, by name.
func (c *Client) Nodes(ctx context.Context, filter api.ListNodesParams) iter.Seq2[api.Node, error] {
	return paged(func(page *api.Page, room []api.Node) ([]api.Node, string, error) {
		filter.Page, filter.Limit = page, pageSize(filter.Limit)
		response, err := c.ListNodes(ctx, &filter)
		list, err := decodeOver(api.NodeList{Nodes: room}, response, err)
		return list.Nodes, list.NextPage, err
	})
}

// Tokens yields the tokens that are good, by id.
func (c *Client) Tokens(ctx context.Context, filter api.ListTokensParams) iter.Seq2[api.Token, error] {
	return paged(func(page *api.Page, room []api.Token) ([]api.Token, string, error) {
		filter.Page, filter.Limit = page, pageSize(filter.Limit)
		response, err := c.ListTokens(ctx, &filter)
		list, err := decodeOver(api.TokenList{Tokens: room}, response, err)
		return list.Tokens, list.NextPage, err
	})
}

// Audit yields the audit log, newest first.
func (c *Client) Audit(ctx context.Context, filter api.ListAuditParams) iter.Seq2[api.AuditEntry, error] {
	return paged(func(page *api.Page, room []api.AuditEntry) ([]api.AuditEntry, string, error) {
		filter.Page, filter.Limit = page, pageSize(filter.Limit)
		response, err := c.ListAudit(ctx, &filter)
		list, err := decodeOver(api.AuditList{Entries: room}, response, err)
		return list.Entries, list.NextPage, err
	})
}

// Collect gathers up to limit items of a list, or all of them if limit is 0. The slice is never nil.
func Collect[T any](list iter.Seq2[T, error], limit int) ([]T, error) {
	items := []T{}
	for item, err := range list {
		if err != nil {
			return items, err
		}
		if len(items) == cap(items) {
			items = slices.Grow(items, len(items)) // append would grow by a quarter, and copy each item five times
		}
		if items = append(items, item); len(items) == limit {
			break
		}
	}
	return items, nil
}

func pageSize(wanted *api.Limit) *api.Limit {
	if wanted == nil || *wanted == 0 || *wanted > largestPage {
		return new(largestPage)
	}
	return wanted
}

// paged offers each page the room of the one before.
func paged[T any](fetch func(page *api.Page, room []T) (items []T, next string, err error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page, room := (*api.Page)(nil), []T(nil); ; {
			items, next, err := fetch(page, room)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if next == "" {
				return
			}
			clear(items) // or the decoder would write into the maps and slices that were yielded
			page, room = &next, items[:0]
		}
	}
}
