package index

import "maps"

// spareShelves is how many empty shelves are kept for reuse, besides one for each member.
const spareShelves = 1024

// Shelves orders members by their offers: by C, then B, then A. Equal offers share a shelf,
// so the cost of a move depends on how many different offers there are, and not on how many members.
// The zero value is empty.
type Shelves[T any] struct {
	tree    Tree[*shelf[T]]
	byOffer map[[2]uint64]*shelf[T]
	members int
}

type shelf[T any] struct {
	first, last *Member[T] // the one that has been here longest comes first
	offer       Offer
	item        Item[*shelf[T]] // offers nothing while the shelf is empty
}

// Member is a place on at most one shelf.
type Member[T any] struct {
	shelf      *shelf[T]
	prev, next *Member[T]
	Value      T
}

// Put adds a member, or gives it a new offer. The offer's mask has no bit above the lowest 32, and D is zero.
func (s *Shelves[T]) Put(m *Member[T], offer Offer) {
	if m.shelf != nil && m.shelf.offer == offer {
		return
	}
	s.Remove(m)
	to := s.shelfFor(offer)
	m.shelf, m.prev = to, to.last
	if to.last == nil {
		to.first = m
		to.item.begin(offer)
	} else {
		to.last.next = m
	}
	to.last = m
	s.members++
}

// Remove takes a member out, if it is in.
func (s *Shelves[T]) Remove(m *Member[T]) {
	from := m.shelf
	if from == nil {
		return
	}
	if from.first == m {
		from.first = m.next
	} else {
		m.prev.next = m.next
	}
	if from.last == m {
		from.last = m.prev
	} else {
		m.next.prev = m.prev
	}
	m.shelf, m.prev, m.next = nil, nil, nil
	s.members--
	if from.first == nil {
		from.item.show(Offer{})
	}
}

// First returns the first member that offers what is wanted, or nil.
func (s *Shelves[T]) First(d Direction, want Offer) *Member[T] { return firstOn(s.tree.First(d, want)) }

// Next returns the next member that offers what is wanted, or nil.
func (m *Member[T]) Next(d Direction, want Offer) *Member[T] {
	if m.next != nil {
		return m.next
	}
	return firstOn(m.shelf.item.Next(d, want))
}

func firstOn[T any](it *Item[*shelf[T]]) *Member[T] {
	if it == nil {
		return nil
	}
	return it.Value.first
}

func (s *Shelves[T]) shelfFor(o Offer) *shelf[T] {
	packed := [2]uint64{uint64(o.A)<<32 | uint64(o.B), uint64(o.C)<<32 | o.Mask}
	if sh := s.byOffer[packed]; sh != nil {
		return sh
	}
	if s.byOffer == nil {
		s.byOffer = map[[2]uint64]*shelf[T]{}
	}
	if len(s.byOffer) > 2*s.members+spareShelves {
		maps.DeleteFunc(s.byOffer, func(_ [2]uint64, sh *shelf[T]) bool {
			if sh.first == nil {
				s.tree.Remove(&sh.item)
			}
			return sh.first == nil
		})
	}
	sh := &shelf[T]{offer: o}
	sh.item.Value, s.byOffer[packed] = sh, sh
	s.tree.Put(&sh.item, Key{int64(o.C), int64(o.B), int64(o.A), int64(o.Mask)}, Offer{})
	return sh
}
