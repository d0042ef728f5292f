package ui

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/pause"
)

const (
	sampleEvery = 10 * time.Second
	maxSamples  = int(day / sampleEvery)
)

// The figures that a sample holds. The first three are shares, in the order of mainKinds.
const (
	memorySeries = iota
	vcoresSeries
	gpuSeries
	nodesSeries
	appsSeries
	containersSeries
	seriesCount
)

type sample struct {
	at     time.Time
	values [seriesCount]float64
}

func sampleOf(c api.Cluster) sample {
	s := sample{at: time.Now()}
	for series, k := range mainKinds(c.Capacity) {
		s.values[series] = k.share(c.Used, c.Capacity)
	}
	s.values[nodesSeries], s.values[appsSeries], s.values[containersSeries] = float64(c.Nodes), float64(c.Apps), float64(c.Containers)
	return s
}

// history keeps the latest samples, oldest first.
type history struct {
	mu      sync.Mutex
	samples []sample
}

// KeepHistory samples the cluster's totals for the overview's charts, until the context ends.
func (s *Site) KeepHistory(ctx context.Context, totals func(context.Context) (api.Cluster, error)) {
	takeSample := func() {
		// Until the gate opens, the capacity lacks the nodes that have not reported, and the cluster would seem full.
		if cluster, err := totals(ctx); err == nil && cluster.Gate.Open {
			s.history.add(sampleOf(cluster))
		}
	}
	takeSample()
	pause.Every(ctx, sampleEvery, takeSample)
}

func (h *history) add(s sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.samples = append(h.samples[max(0, len(h.samples)+1-maxSamples):], s)
}

func (h *history) since(start time.Time) []sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	first, _ := slices.BinarySearchFunc(h.samples, start, func(s sample, at time.Time) int { return s.at.Compare(at) })
	return slices.Clone(h.samples[first:])
}
