package ui

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/words"
)

// A kind is the name of a resource.
type kind string

const (
	memoryKind kind = resource.Memory
	vcoresKind kind = resource.Vcores
	gpuKind    kind = "gpu"
)

// kindsIn lists memory, vcores and the custom resources that the total has.
func kindsIn(total api.Total) []kind {
	kinds := []kind{memoryKind, vcoresKind}
	for _, name := range slices.Sorted(maps.Keys(total.Custom)) {
		kinds = append(kinds, kind(name))
	}
	return kinds
}

// mainKinds lists those of memory, vcores and GPUs that the total has, for places with room for no more.
func mainKinds(total api.Total) []kind {
	if gpuKind.of(total) > 0 {
		return []kind{memoryKind, vcoresKind, gpuKind}
	}
	return []kind{memoryKind, vcoresKind}
}

func (k kind) of(total api.Total) float64 {
	switch k {
	case memoryKind:
		return float64(total.MemoryMiB)
	case vcoresKind:
		return total.Vcores
	}
	return total.Custom[string(k)]
}

func (k kind) share(used, capacity api.Total) float64 { return share(k.of(used), k.of(capacity)) }

func (k kind) label() string {
	if k == gpuKind {
		return "GPUs"
	}
	return capitalised(string(k))
}

// class colours all that shows this resource.
func (k kind) class() string {
	if k == memoryKind || k == vcoresKind {
		return string(k)
	}
	return "custom"
}

func (k kind) format(total api.Total) string {
	if k == memoryKind {
		return words.Memory(total.MemoryMiB)
	}
	return figure(k.of(total))
}

func size(total api.Total) string { return cmp.Or(words.Size(total.Amounts()), nothing) }
