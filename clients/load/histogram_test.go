package load

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestPercentilesAreWithinOnePercent(t *testing.T) {
	var odd, all histogram
	for ms := 1; ms <= 1000; ms += 2 {
		odd.add(time.Duration(ms) * time.Millisecond)
		all.add(time.Duration(ms+1) * time.Millisecond)
	}
	all.merge(odd)

	got := all.percentiles()
	require.InEpsilonSlice(t, []float64{500, 900, 990, 1000}, []float64{got.P50, got.P90, got.P99, got.Max}, 0.01)
}
