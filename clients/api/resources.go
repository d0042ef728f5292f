package api

import "github.com/bobbin-cluster/bobbin/core/resource"

// NewResources puts a size into its wire form.
func NewResources(a resource.Amounts) Resources {
	return Resources{MemoryMiB: a.MemoryMiB, Vcores: resource.Count(a.MilliCores), Custom: a.CustomCounts()}
}

// NewTotal puts a sum into its wire form.
func NewTotal(a resource.Amounts) Total { return Total(NewResources(a)) }

// Amounts returns the size in exact units.
func (r Resources) Amounts() resource.Amounts {
	return resource.FromCounts(r.MemoryMiB, r.Vcores, r.Custom)
}

// Amounts returns the sum in exact units.
func (t Total) Amounts() resource.Amounts { return Resources(t).Amounts() }
