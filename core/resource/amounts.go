// Package resource measures memory, cores and custom resources such as GPUs.
package resource

import (
	"maps"
	"math"
	"strconv"
	"strings"
)

//go:generate go tool msgp -io=false -tests=false -o msgp.gen.go

// The names of the resources that every cluster knows.
const (
	Memory = "memory"
	Vcores = "vcores"
	GPU    = "gpu"
)

// Unit is one whole core, card or other countable thing. Amounts are kept in
// thousandths so that fractions add up exactly.
const Unit = 1000

// Amounts is a size with its resources named. It is what callers state and
// what is stored. Custom is shared between copies and never modified.
type Amounts struct {
	MemoryMiB  int64            `msg:"1,omitempty"`
	MilliCores int64            `msg:"2,omitempty"`
	Custom     map[string]int64 `msg:"3,omitempty"` // thousandths, without zeros
}

// Milli converts a count to thousandths. A positive count never becomes zero.
func Milli(count float64) int64 {
	if count > 0 {
		return max(1, int64(math.Round(count*Unit)))
	}
	return 0
}

// Count converts thousandths to a count.
func Count(milli int64) float64 { return float64(milli) / Unit }

// FromCounts builds a size from whole or fractional counts.
func FromCounts(memoryMiB int64, vcores float64, custom map[string]float64) Amounts {
	a := Amounts{MemoryMiB: memoryMiB, MilliCores: Milli(vcores)}
	for name, count := range custom {
		a.setCustom(name, Milli(count))
	}
	return a
}

func (a *Amounts) setCustom(name string, milli int64) {
	if milli == 0 {
		return
	}
	if a.Custom == nil {
		a.Custom = map[string]int64{}
	}
	a.Custom[name] = milli
}

// With returns the size with so many thousandths of a custom resource.
func (a Amounts) With(name string, milli int64) Amounts {
	a.Custom = maps.Clone(a.Custom)
	delete(a.Custom, name)
	a.setCustom(name, milli)
	return a
}

// CustomCounts returns the custom resources as counts, or nil if there are none.
func (a Amounts) CustomCounts() map[string]float64 {
	if len(a.Custom) == 0 {
		return nil
	}
	counts := make(map[string]float64, len(a.Custom))
	for name, milli := range a.Custom {
		counts[name] = Count(milli)
	}
	return counts
}

// IsZero reports whether every resource is zero.
func (a Amounts) IsZero() bool {
	return a.MemoryMiB == 0 && a.MilliCores == 0 && len(a.Custom) == 0
}

// Equal reports whether both sizes hold the same of every resource.
func (a Amounts) Equal(b Amounts) bool {
	return a.MemoryMiB == b.MemoryMiB && a.MilliCores == b.MilliCores && maps.Equal(a.Custom, b.Custom)
}

// String writes the size in the form that Parse reads.
func (a Amounts) String() string {
	parts := []string{Memory + "=" + FormatMemory(a.MemoryMiB), Vcores + "=" + FormatCount(a.MilliCores)}
	for _, name := range a.CustomNames() {
		parts = append(parts, name+"="+FormatCount(a.Custom[name]))
	}
	return strings.Join(parts, ",")
}

// Figure writes an amount of the named resource, without the name.
func Figure(name string, amount int64) string {
	if name == Memory {
		return FormatMemory(amount)
	}
	return FormatCount(amount)
}

// FormatMemory writes mebibytes in the largest unit that holds them exactly.
func FormatMemory(mib int64) string {
	unit := 0
	units := []string{"Mi", "Gi", "Ti"}
	for mib != 0 && mib%1024 == 0 && unit < len(units)-1 {
		mib /= 1024
		unit++
	}
	return strconv.FormatInt(mib, 10) + units[unit]
}

// FormatCount writes thousandths as a decimal count.
func FormatCount(milli int64) string {
	return strconv.FormatFloat(Count(milli), 'f', -1, 64)
}
