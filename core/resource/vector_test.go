package resource_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/resource"
)

func TestNamesConvertBothWays(t *testing.T) {
	size := resource.FromCounts(512, 0.5, map[string]float64{"gpu": 2, "licence": 1})
	few := resource.NewNames()
	names, err := few.With(size.CustomNames()...)
	require.NoError(t, err)

	v, unknown := names.Vector(size)
	assert.Empty(t, unknown)
	assert.Equal(t, resource.Vector{512, 500, 2000, 1000}, v)
	assert.Equal(t, size, names.Amounts(&v))
	_, unknown = few.Vector(size)
	assert.Equal(t, "licence", unknown)
}

func TestAnOverdrawnResourceBlocksOnlyWhatNeedsIt(t *testing.T) {
	room := resource.Vector{1024, -1000}
	assert.True(t, (&resource.Vector{64}).Fits(&room))
	assert.Equal(t, resource.VcoresDim, (&resource.Vector{64, 1}).Lacks(&room))
}

func TestTimesNeverOverflows(t *testing.T) {
	assert.Equal(t, resource.Vector{resource.Unlimited, 1 << 40}, resource.Vector{1 << 30, 1}.Times(1<<40))
}
