package resource_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/resource"
)

func TestMemoryAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]int64{
		"512Mi": 512, "512m": 512, "512 MB": 512, " 4G ": 4096, "4gib": 4096, "1.5Gi": 1536, ".5g": 512, "1T": 1 << 20, "1k": 1, "0": 0,
	} {
		got, err := resource.ParseMemory(text)
		require.NoError(t, err)
		require.Equal(t, want, got, text)
	}
}

func TestBadSizesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"memory=512":          "write a number with a unit",
		"memory=-1Gi":         "not a memory size",
		"memory=9999999Ti":    "above the limit",
		"vcores=NaN":          "not a count",
		"vcores=1,vcores=2":   "states vcores twice",
		"4Gi":                 "not NAME=AMOUNT",
		"memory=1Gi,my gpu=1": "cannot name a custom resource",
	} {
		_, err := resource.Parse(text)
		require.ErrorContains(t, err, want, text)
	}
}

func FuzzParsedSizesSurviveARoundTrip(f *testing.F) {
	f.Add("memory=32Gi,vcores=0.1,gpu=0.25")
	f.Add(" Memory = 1.5g , fpga=0")
	f.Fuzz(func(t *testing.T, text string) {
		if size, err := resource.Parse(text); err == nil {
			again, err := resource.Parse(size.String())
			require.NoError(t, err)
			require.Equal(t, size, again)
		}
	})
}
