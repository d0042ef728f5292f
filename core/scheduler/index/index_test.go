package index_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

type entry struct {
	item  index.Item[*entry]
	key   index.Key
	offer index.Offer
	in    bool
}

func TestSearchesAgreeWithASortedList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	offer := func() index.Offer {
		return index.Offer{Mask: 1 + random.Uint64N(7), A: random.Int32N(4), B: random.Int32N(4), C: random.Int32N(2)}
	}
	var tree index.Tree[*entry]
	entries := make([]*entry, 60)
	for i := range entries {
		entries[i] = new(entry)
		entries[i].item.Value = entries[i]
	}
	for range 3000 {
		i := random.IntN(len(entries))
		e := entries[i]
		if e.in = random.IntN(4) > 0; e.in {
			e.key, e.offer = index.Key{random.Int64N(5), 0, 0, 0, int64(i)}, offer()
			tree.Put(&e.item, e.key, e.offer)
		} else {
			tree.Remove(&e.item)
		}

		want, direction := offer(), index.Direction(random.IntN(2))
		var expected, found []index.Key
		var mask uint64
		for _, e := range entries {
			if !e.in {
				continue
			}
			mask |= e.offer.Mask
			if o := e.offer; o.Mask&want.Mask != 0 && o.A >= want.A && o.B >= want.B && o.C >= want.C {
				expected = append(expected, e.key)
			}
		}
		slices.SortFunc(expected, func(a, b index.Key) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[4], b[4])) })
		if direction == index.Descending {
			slices.Reverse(expected)
		}
		for it := tree.First(direction, want); it != nil; it = it.Next(direction, want) {
			found = append(found, it.Value.key)
		}
		require.Equal(t, expected, found)
		require.Equal(t, mask, tree.Mask())
	}
}
