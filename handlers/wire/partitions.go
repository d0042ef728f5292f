package wire

import (
	"cmp"
	"slices"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

// ShownPartitions returns the partitions in which a queue has, wants or could have something, and never none.
// Views show them apart, because guarantees and maxima hold in each by itself.
func ShownPartitions(q api.Queue) []api.QueuePartition {
	shown := slices.DeleteFunc(slices.Clone(q.Partitions), isIdle)
	if len(shown) == 0 {
		return []api.QueuePartition{{Guarantee: q.Guarantee, Max: q.Max, FairShare: q.FairShare, Used: q.Used, Pending: q.Pending}}
	}
	return shown
}

func isIdle(p api.QueuePartition) bool {
	return p.Max.Amounts().IsZero() && p.Used.Amounts().IsZero() && p.Pending.Amounts().IsZero()
}

// HasPartitions reports whether a view of these queues shows a named partition.
func HasPartitions(queues ...api.Queue) bool {
	return slices.ContainsFunc(queues, func(q api.Queue) bool {
		return slices.ContainsFunc(q.Partitions, func(p api.QueuePartition) bool { return p.Name != "" && !isIdle(p) })
	})
}

// PartitionLabel names a partition in a view.
func PartitionLabel(p api.QueuePartition) string { return cmp.Or(p.Name, "(none)") }
