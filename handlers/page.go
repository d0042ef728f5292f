package handlers

import (
	"cmp"
	"strconv"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

const defaultPageSize = 100

// pageSize is how many items a page holds. Fetch one more, so that cutPage can tell whether any follow.
func pageSize(asked *api.Limit) int { return cmp.Or(api.OrZero(asked), defaultPageSize) }

// cutPage returns one page of items and, if more follow, the mark of its last.
func cutPage[T any](items []T, size int, mark func(T) string) (page []T, next string) {
	if len(items) <= size {
		return items, ""
	}
	return items[:size], mark(items[size-1])
}

// pageStart reads a mark. The first page starts at zero.
func pageStart[T any](page *api.Page, parse func(string) (T, error)) (start T, err error) {
	if api.OrZero(page) == "" {
		return start, nil
	}
	if start, err = parse(*page); err != nil {
		return start, refusal.Invalid.New("invalid_parameter", "page must be the nextPage of this list's last reply")
	}
	return start, nil
}

func seqMark(seq int64) string { return strconv.FormatInt(seq, 10) }

func parseSeqMark(text string) (int64, error) {
	seq, err := strconv.ParseUint(text, 10, 62)
	return int64(seq), err
}
