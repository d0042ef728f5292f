package resource

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// Dimensions is how many resources one cluster can tell apart.
const Dimensions = 8

// The dimensions that every cluster has. Other resources follow in the order in which they appear.
const (
	MemoryDim = iota
	VcoresDim
	GPUDim
)

// Unlimited stands for no limit. It is far above any sum, and safe to add to.
const Unlimited = math.MaxInt64 / 4

// Vector is a size in the form that is quick to compute with. Names says what each dimension means.
type Vector [Dimensions]int64

// Everything returns a vector that is Unlimited in every dimension.
func Everything() (v Vector) {
	for d := range v {
		v[d] = Unlimited
	}
	return v
}

// Every grant and release makes a dozen sums, and the compiler unrolls no loop. So Add and Sub name each dimension.
var _ [8]int64 = Vector{}

// Add adds w to v.
func (v *Vector) Add(w *Vector) {
	v[0] += w[0]
	v[1] += w[1]
	v[2] += w[2]
	v[3] += w[3]
	v[4] += w[4]
	v[5] += w[5]
	v[6] += w[6]
	v[7] += w[7]
}

// Sub takes w from v.
func (v *Vector) Sub(w *Vector) {
	v[0] -= w[0]
	v[1] -= w[1]
	v[2] -= w[2]
	v[3] -= w[3]
	v[4] -= w[4]
	v[5] -= w[5]
	v[6] -= w[6]
	v[7] -= w[7]
}

// AddTimes adds n times w to v. n may be negative.
func (v *Vector) AddTimes(w *Vector, n int) {
	for d := range v {
		v[d] += w[d] * int64(n)
	}
}

// Times returns n times v, but nowhere more than Unlimited.
func (v Vector) Times(n int) Vector {
	for d := range v {
		if n > 1 && v[d] > Unlimited/int64(n) {
			v[d] = Unlimited
		} else {
			v[d] *= int64(n)
		}
	}
	return v
}

// Beyond returns by how much v passes w in each dimension, or zero where it does not.
func (v Vector) Beyond(w *Vector) Vector {
	for d := range v {
		v[d] = max(0, v[d]-w[d])
	}
	return v
}

// LowerTo lowers each dimension to at most w.
func (v *Vector) LowerTo(w *Vector) {
	for d := range v {
		v[d] = min(v[d], w[d])
	}
}

// RaiseTo raises each dimension to at least w.
func (v *Vector) RaiseTo(w *Vector) {
	for d := range v {
		v[d] = max(v[d], w[d])
	}
}

// Lacks returns the first dimension that v needs and in which room is too small, or -1.
// Room that is overdrawn in a dimension that v does not need is no obstacle.
func (v *Vector) Lacks(room *Vector) int {
	for d := range v {
		if v[d] > room[d] && v[d] > 0 {
			return d
		}
	}
	return -1
}

// Fits reports whether room has all that v needs.
func (v *Vector) Fits(room *Vector) bool { return v.Lacks(room) < 0 }

// Share returns the largest fraction that v is of total, over the dimensions that total has.
func (v *Vector) Share(total *Vector) float64 {
	largest := 0.0
	for d := range v {
		if v[d] > 0 && total[d] > 0 {
			if share := float64(v[d]) / float64(total[d]); share > largest {
				largest = share
			}
		}
	}
	return largest
}

// Names gives each of a cluster's resources its dimension: the name's position.
type Names []string

// NewNames returns the names that every cluster knows.
func NewNames() Names { return Names{Memory, Vcores, GPU} }

// With returns the table with these names in it. The receiver is unchanged.
func (n Names) With(names ...string) (Names, error) {
	for _, name := range names {
		if slices.Contains(n, name) {
			continue
		}
		if len(n) == Dimensions {
			return nil, fmt.Errorf("%q is one resource too many: a cluster can have %d, and has %v", name, Dimensions, n)
		}
		n = append(slices.Clip(n), name)
	}
	return n, nil
}

// CustomNames returns the names of a's custom resources, sorted.
func (a Amounts) CustomNames() []string {
	if len(a.Custom) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(a.Custom))
}

// Vector converts a size. It leaves out the resources that the table lacks, and returns the first of them.
func (n Names) Vector(a Amounts) (v Vector, unknown string) {
	v[MemoryDim], v[VcoresDim] = a.MemoryMiB, a.MilliCores
	for name, milli := range a.Custom {
		if d := slices.Index(n, name); d >= GPUDim {
			v[d] = milli
		} else if unknown == "" || name < unknown {
			unknown = name
		}
	}
	return v, unknown
}

// Amounts converts a vector back.
func (n Names) Amounts(v *Vector) Amounts {
	a := Amounts{MemoryMiB: v[MemoryDim], MilliCores: v[VcoresDim]}
	for d := GPUDim; d < len(n); d++ {
		a.setCustom(n[d], v[d])
	}
	return a
}

// Format writes an amount of one dimension, such as memory=4Gi.
func (n Names) Format(d int, amount int64) string { return n[d] + "=" + Figure(n[d], amount) }
