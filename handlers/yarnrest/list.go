package yarnrest

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
)

// pageSize bounds what a list holds in memory, and asks of the engine at one time.
const pageSize = 500

// sendList writes {outer: {inner: [...]}} as the items come. YARN's lists have no pages.
func sendList[T, Info any](c *call, outer, inner string, describe func(T) Info, items iter.Seq2[T, error]) error {
	c.reply.Header().Set("Content-Type", "application/json")
	opening, begun, encoder := fmt.Sprintf(`{%q:{%q:[`, outer, inner), false, json.NewEncoder(c.reply)
	for item, err := range items {
		if err != nil && !begun {
			return err
		}
		_, _ = io.WriteString(c.reply, opening) // the next write fails too
		if err != nil || encoder.Encode(describe(item)) != nil {
			panic(http.ErrAbortHandler) // only a broken connection can still show that the list is not whole
		}
		opening, begun = ",", true
	}
	if begun {
		opening = ""
	}
	_, _ = io.WriteString(c.reply, opening+"]}}\n") // a caller that has gone needs no answer
	return nil
}

// paged yields the items of one page after another, until a page is not full or fails.
// fetch is given the last item so far, which is zero at first.
func paged[T any](fetch func(last T) ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var last T
		for {
			page, err := fetch(last)
			if err != nil {
				yield(last, err)
				return
			}
			for _, last = range page {
				if !yield(last, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}
