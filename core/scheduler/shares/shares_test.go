package shares_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/bobbin-cluster/bobbin/core/scheduler/shares"
)

func TestDivide(t *testing.T) {
	type claims = []shares.Claim
	claim := func(weight float64, least, most int64) shares.Claim {
		return shares.Claim{Weight: weight, Min: least, Max: most}
	}
	for name, c := range map[string]struct {
		whole  int64
		claims claims
		want   []int64
	}{
		"by weight":                   {100, claims{claim(3, 0, 100), claim(1, 0, 100)}, []int64{75, 25}},
		"rounded down":                {10, claims{claim(1, 0, 10), claim(1, 0, 10), claim(1, 0, 10)}, []int64{3, 3, 3}},
		"a maximum frees the rest":    {100, claims{claim(1, 0, 10), claim(1, 0, 100)}, []int64{10, 90}},
		"all at their maximum":        {100, claims{claim(1, 0, 10), claim(1, 0, 20)}, []int64{10, 20}},
		"a minimum takes from others": {100, claims{claim(1, 80, 100), claim(1, 0, 100)}, []int64{80, 20}},
		"no weight gets its minimum":  {100, claims{claim(0, 5, 100), claim(0.1, 0, 100)}, []int64{5, 95}},
		"minimums that do not fit":    {30, claims{claim(1, 40, 100), claim(1, 20, 100), claim(1, 0, 100)}, []int64{20, 10, 0}},
		"a maximum below the minimum": {100, claims{claim(1, 50, 10), claim(1, 0, 100)}, []int64{10, 90}},
		"nothing to divide":           {0, claims{claim(1, 5, 0)}, []int64{0}},
	} {
		assert.Equal(t, c.want, shares.Divide(c.whole, c.claims), name)
	}
}
