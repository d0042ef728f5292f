// Package taskset holds sets of task indexes compactly.
package taskset

import (
	"iter"

	"github.com/RoaringBitmap/roaring/v2"
)

//go:generate go tool msgp -io=false -tests=false -o msgp.gen.go
//msgp:tuple Range
//msgp:ignore Set

// Range is the indexes from Start up to, but not including, End.
type Range struct {
	Start int
	End   int
}

// Len returns the number of indexes in the range.
func (r Range) Len() int { return r.End - r.Start }

// Set is a set of indexes. A bitmap, unlike a list of ranges, stays small
// however successes and failures alternate. The zero value is empty.
type Set struct{ bits roaring.Bitmap }

// Below returns the set of all indexes below end.
func Below(end int) *Set {
	s := new(Set)
	s.AddRange(Range{End: end})
	return s
}

// Add puts an index into the set.
func (s *Set) Add(index int) { s.bits.AddInt(index) }

// AddRange puts every index of a range into the set.
func (s *Set) AddRange(r Range) { s.bits.AddRange(uint64(r.Start), uint64(r.End)) }

// Remove takes an index out of the set.
func (s *Set) Remove(index int) { s.bits.Remove(uint32(index)) }

// AddSet puts every index of other into the set.
func (s *Set) AddSet(other *Set) { s.bits.Or(&other.bits) }

// Without returns the indexes of the set that other lacks.
func (s *Set) Without(other *Set) *Set { return &Set{bits: *roaring.AndNot(&s.bits, &other.bits)} }

// Within returns the indexes of the set that other has too.
func (s *Set) Within(other *Set) *Set { return &Set{bits: *roaring.And(&s.bits, &other.bits)} }

// Min returns the lowest index of a set that is not empty.
func (s *Set) Min() int { return int(s.bits.Minimum()) }

// Has reports whether the index is in the set.
func (s *Set) Has(index int) bool { return s.bits.ContainsInt(index) }

// Len returns the number of indexes in the set.
func (s *Set) Len() int { return int(s.bits.GetCardinality()) }

// Clone returns a compacted copy that shares nothing with s. That of nil is nil.
func (s *Set) Clone() *Set {
	if s == nil {
		return nil
	}
	s.bits.RunOptimize()
	return &Set{bits: *s.bits.Clone()}
}

// Ranges yields the set as its longest ranges, in rising order.
func (s *Set) Ranges() iter.Seq[Range] {
	return func(yield func(Range) bool) {
		for start, end := range s.bits.Ranges() {
			if !yield(Range{Start: int(start), End: int(end)}) {
				return
			}
		}
	}
}

// MarshalBinary writes the set in Roaring's portable format.
func (s *Set) MarshalBinary() ([]byte, error) { return s.bits.MarshalBinary() }

// UnmarshalBinary reads what MarshalBinary wrote.
func (s *Set) UnmarshalBinary(data []byte) error { return s.bits.UnmarshalBinary(data) }
