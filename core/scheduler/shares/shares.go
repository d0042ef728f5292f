// Package shares divides an amount among claims by weight, within each claim's bounds.
package shares

import (
	"cmp"
	"math"
	"slices"
)

// Claim is one party to a division. Max prevails over Min.
type Claim struct {
	Weight   float64
	Min, Max int64
}

// Divide returns each claim's part of whole: its weight times one common rate, held within its
// bounds and rounded down. Minimums that add up to more than whole shrink in proportion.
func Divide(whole int64, claims []Claim) []int64 {
	const slack = 1e-6 // so that rounding error never costs a whole unit
	floors := 0.0
	for _, c := range claims {
		floors += c.at(0)
	}
	rate, scale := 0.0, 1.0
	if floors > float64(whole) {
		scale = float64(whole) / floors
	} else {
		rate = rateFor(float64(whole)-floors, claims)
	}
	parts := make([]int64, len(claims))
	for i, c := range claims {
		parts[i] = int64(math.Floor(c.at(rate)*scale + slack))
	}
	return parts
}

func (c Claim) at(rate float64) float64 {
	return min(max(c.Weight*rate, float64(c.Min)), float64(c.Max))
}

// rateFor raises the rate from zero until the claims have grown by spare, or can grow no more.
func rateFor(spare float64, claims []Claim) float64 {
	type bend struct{ rate, slope float64 }
	var bends []bend
	for _, c := range claims {
		if c.Weight > 0 && c.Min < c.Max {
			bends = append(bends, bend{float64(c.Min) / c.Weight, c.Weight}, bend{float64(c.Max) / c.Weight, -c.Weight})
		}
	}
	slices.SortStableFunc(bends, func(a, b bend) int { return cmp.Compare(a.rate, b.rate) })
	var rate, slope float64
	for _, b := range bends {
		growth := slope * (b.rate - rate)
		if growth > spare {
			return rate + spare/slope
		}
		spare, rate, slope = spare-growth, b.rate, slope+b.slope
	}
	return rate
}
