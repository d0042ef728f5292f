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
		return index.Offer{Mask: 1 + random.Uint64N(7), Amounts: index.Amounts{
			A: random.Int32N(4), B: random.Int32N(4), C: random.Int32N(2), D: random.Int32N(2),
		}}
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
		e.in = random.IntN(4) > 0
		if e.in {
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
			if o := e.offer; o.Mask&want.Mask != 0 && o.A >= want.A && o.B >= want.B && o.C >= want.C && o.D >= want.D {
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

func TestShelvesKeepMembersInOrderOfOfferThenArrival(t *testing.T) {
	type member struct {
		index.Member[int]
		offer index.Offer
		since int
	}
	random := rand.New(rand.NewPCG(2, 2))
	var shelves index.Shelves[int]
	members := make([]member, 20)
	// Enough different offers that empty shelves are swept out several times.
	for step := range 10_000 {
		i := random.IntN(len(members))
		m, offer := &members[i], index.Offer{Mask: 1, Amounts: index.Amounts{A: random.Int32N(int32(1 + step%2*100_000)), B: random.Int32N(3)}}
		m.Value = i
		if step%7 == 0 {
			offer = index.Offer{}
			shelves.Remove(&m.Member)
		} else {
			shelves.Put(&m.Member, offer)
		}
		if offer != m.offer {
			m.offer, m.since = offer, step
		}

		want := index.Offer{Mask: 1, Amounts: index.Amounts{B: 1}}
		var expected, found []int
		for i := range members {
			if members[i].offer.B >= want.B {
				expected = append(expected, i)
			}
		}
		slices.SortFunc(expected, func(i, j int) int {
			a, b := &members[i], &members[j]
			return cmp.Or(cmp.Compare(a.offer.B, b.offer.B), cmp.Compare(a.offer.A, b.offer.A), cmp.Compare(a.since, b.since))
		})
		for m := shelves.First(index.Ascending, want); m != nil; m = m.Next(index.Ascending, want) {
			found = append(found, m.Value)
		}
		require.Equal(t, expected, found)
	}
}
