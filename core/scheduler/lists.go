package scheduler

import (
	"slices"
)

// without removes the first v from list, keeping the order.
func without[T comparable](list []T, v T) []T {
	if i := slices.Index(list, v); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

// emptied returns the list with no items, and keeps its memory.
func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}
