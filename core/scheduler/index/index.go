// Package index keeps items in order, and finds the first one that offers something
// without visiting those that do not.
//
// It is a treap in which every item sums up what its subtree offers. Items live inside
// their owners, so no operation allocates.
package index

// Key orders items, word by word. No two items of a tree have the same key.
type Key [5]int64

// Less reports whether k comes before other.
func (k *Key) Less(other *Key) bool {
	for i := range k {
		if k[i] != other[i] {
			return k[i] < other[i]
		}
	}
	return false
}

// Offer is what an item has, or what a search wants: any one of the bits in Mask,
// and at least each of the four amounts.
type Offer struct {
	Mask uint64
	Amounts
}

// Amounts are never negative. They are a struct of their own because the compiler keeps one of at most four fields in registers.
type Amounts struct{ A, B, C, D int32 }

// Any is met by every item that offers something.
var Any = Offer{Mask: ^uint64(0)}

// Meets reports whether the offer has what is wanted.
func (o Offer) Meets(want Offer) bool {
	// One test of the sign bits, in place of four branches that are hard to predict.
	return o.Mask&want.Mask != 0 && (o.A-want.A)|(o.B-want.B)|(o.C-want.C)|(o.D-want.D) >= 0
}

func (o Offer) with(p Offer) Offer {
	return Offer{o.Mask | p.Mask, Amounts{max(o.A, p.A), max(o.B, p.B), max(o.C, p.C), max(o.D, p.D)}}
}

// Direction is the way in which a search goes.
type Direction uint8

// The directions.
const (
	Ascending Direction = iota
	Descending
)

// Item is a place in at most one tree.
type Item[T any] struct {
	// What a descent reads comes first, to share a cache line.
	child    [2]*Item[T]
	sum      Offer
	key      Key
	own      Offer
	parent   *Item[T]
	priority uint64 // zero while it is in no tree
	Value    T
}

// Key returns the key under which the item was last put.
func (it *Item[T]) Key() *Key { return &it.key }

// Mask returns the bits that the item offers, which are none while it is in no tree.
func (it *Item[T]) Mask() uint64 { return it.own.Mask }

// Tree is an ordered set of items. The zero value is empty.
type Tree[T any] struct {
	root   *Item[T]
	random uint64
}

// Mask returns every bit that some item offers.
func (t *Tree[T]) Mask() uint64 {
	if t.root == nil {
		return 0
	}
	return t.root.sum.Mask
}

// Sum returns every bit and the most of each amount that some item offers.
func (t *Tree[T]) Sum() Offer {
	if t.root == nil {
		return Offer{}
	}
	return t.root.sum
}

// Put adds an item, or gives it a new key and offer.
func (t *Tree[T]) Put(it *Item[T], key Key, offer Offer) {
	if it.priority != 0 && it.staysPut(&key) {
		it.key = key
		it.show(offer)
		return
	}
	t.Remove(it)
	t.random = t.random*6364136223846793005 + 1442695040888963407
	it.key, it.own, it.sum, it.priority = key, offer, offer, t.random|1
	var parent *Item[T]
	link := &t.root
	for at := t.root; at != nil; at = *link {
		at.sum = at.sum.with(offer)
		side := 1
		if key.Less(&at.key) {
			side = 0
		}
		parent, link = at, &at.child[side]
	}
	*link, it.parent = it, parent
	for it.parent != nil && it.priority > it.parent.priority {
		t.rotateUp(it)
	}
}

// show gives an item that is in a tree a new offer.
func (it *Item[T]) show(offer Offer) {
	it.own = offer
	it.resumUpwards()
}

// begin is show for an item that has offered nothing. No sum can fall then, so no sibling need be read.
func (it *Item[T]) begin(offer Offer) {
	for it.own = offer; it != nil && it.sum.with(offer) != it.sum; it = it.parent {
		it.sum = it.sum.with(offer)
	}
}

// Set is Put for a tree that is only ever read in order.
func (t *Tree[T]) Set(it *Item[T], key Key) { t.Put(it, key, Any) }

// Min returns the first item, or nil.
func (t *Tree[T]) Min() *Item[T] { return t.First(Ascending, Any) }

// staysPut reports whether the item is alone, or its key is unchanged.
func (it *Item[T]) staysPut(key *Key) bool {
	return it.parent == nil && it.child[0] == nil && it.child[1] == nil || it.key == *key
}

// Remove takes an item out, if it is in.
func (t *Tree[T]) Remove(it *Item[T]) {
	if it.priority == 0 {
		return
	}
	for it.child[0] != nil && it.child[1] != nil {
		higher := it.child[0]
		if it.child[1].priority > higher.priority {
			higher = it.child[1]
		}
		t.rotateUp(higher)
	}
	heir := it.child[0]
	if heir == nil {
		heir = it.child[1]
	}
	t.replace(it, heir)
	it.parent.resumUpwards()
	it.child, it.parent, it.priority, it.own = [2]*Item[T]{}, nil, 0, Offer{}
}

// First returns the first item that offers what is wanted, or nil.
func (t *Tree[T]) First(d Direction, want Offer) *Item[T] { return t.root.first(d&1, want) }

// Next returns the next item that offers what is wanted, or nil.
func (it *Item[T]) Next(d Direction, want Offer) *Item[T] {
	d &= 1
	for {
		if found := it.child[1-d].first(d, want); found != nil {
			return found
		}
		for it.parent != nil && it.parent.child[d] != it {
			it = it.parent
		}
		it = it.parent
		if it == nil || it.own.Meets(want) {
			return it
		}
	}
}

// All yields every value in ascending order. The tree must not change meanwhile.
func (t *Tree[T]) All(yield func(T) bool) {
	for it := t.Min(); it != nil && yield(it.Value); {
		it = it.Next(Ascending, Any)
	}
}

func (it *Item[T]) first(d Direction, want Offer) *Item[T] {
	for ; it != nil && it.sum.Meets(want); it = it.child[1-d] {
		if near := it.child[d]; near != nil && near.sum.Meets(want) {
			if found := near.first(d, want); found != nil {
				return found
			}
		}
		if it.own.Meets(want) {
			return it
		}
	}
	return nil
}

func (t *Tree[T]) rotateUp(it *Item[T]) {
	parent, side := it.parent, 0
	if parent.child[1] == it {
		side = 1
	}
	inner := it.child[1-side]
	t.replace(parent, it)
	parent.child[side], it.child[1-side], parent.parent = inner, parent, it
	if inner != nil {
		inner.parent = parent
	}
	it.sum = parent.sum
	parent.sum = parent.total()
}

// replace hangs heir, which may be nil, where old hangs.
func (t *Tree[T]) replace(old, heir *Item[T]) {
	switch {
	case old.parent == nil:
		t.root = heir
	case old.parent.child[0] == old:
		old.parent.child[0] = heir
	default:
		old.parent.child[1] = heir
	}
	if heir != nil {
		heir.parent = old.parent
	}
}

func (it *Item[T]) total() Offer {
	sum := it.own
	if left := it.child[0]; left != nil {
		sum = sum.with(left.sum)
	}
	if right := it.child[1]; right != nil {
		sum = sum.with(right.sum)
	}
	return sum
}

func (it *Item[T]) resumUpwards() {
	for ; it != nil; it = it.parent {
		sum := it.total()
		if sum == it.sum {
			return
		}
		it.sum = sum
	}
}
