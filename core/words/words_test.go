package words_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/words"
)

func TestDurationsHaveAtMostTwoUnits(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0.0s", 1500 * time.Millisecond: "1.5s", 59 * time.Second: "59s", 61 * time.Second: "1m01s",
		3659 * time.Second: "1h00m", 49 * time.Hour: "2d01h",
	} {
		assert.Equal(t, want, words.Duration(d))
	}
}

func TestSizesAreRounded(t *testing.T) {
	assert.Equal(t, []string{"0Mi", "1023Mi", "1.5Gi", "2048Ti"}, []string{words.Memory(0), words.Memory(1023), words.Memory(1540), words.Memory(2 << 30)})
	assert.Equal(t, "4Gi, 1 vcore, 0.5 gpu", words.Size(resource.FromCounts(4096, 1, map[string]float64{"gpu": 0.5})))
	assert.Empty(t, words.Size(resource.Amounts{}))
}

func TestSuggestNamesTheNearestOrElseAll(t *testing.T) {
	known := []string{"prod", "science"}
	assert.Equal(t, `did you mean "science"?`, words.Suggest("Sience", known))
	assert.Equal(t, "choose from prod, science", words.Suggest("marketing", known))
	assert.Equal(t, "there are none", words.Suggest("prod", nil))
}
