package load

import (
	"maps"
	"math"
	"slices"
	"time"
)

// Latencies are percentiles in milliseconds, each at most 1% above the true value.
type Latencies struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

const bucketGrowth = 1.01

// A histogram counts durations in buckets that grow by a constant factor.
type histogram struct {
	counts map[int]int
	total  int
}

func (h *histogram) add(d time.Duration) {
	h.addTo(int(math.Ceil(math.Log(float64(max(d, 1)))/math.Log(bucketGrowth))), 1)
}

func (h *histogram) addTo(bucket, count int) {
	if h.counts == nil {
		h.counts = map[int]int{}
	}
	h.counts[bucket] += count
	h.total += count
}

func (h *histogram) merge(other histogram) {
	for bucket, count := range other.counts {
		h.addTo(bucket, count)
	}
}

func (h *histogram) percentiles() Latencies {
	return Latencies{P50: h.quantile(0.5), P90: h.quantile(0.9), P99: h.quantile(0.99), Max: h.quantile(1)}
}

func (h *histogram) quantile(q float64) float64 {
	seen := 0
	for _, bucket := range slices.Sorted(maps.Keys(h.counts)) {
		if seen += h.counts[bucket]; float64(seen) >= q*float64(h.total) {
			return math.Ceil(math.Pow(bucketGrowth, float64(bucket))/float64(time.Microsecond)) / 1000
		}
	}
	return 0
}
