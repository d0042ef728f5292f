package yarnrest

import (
	"math"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// hadoopVersion is the release whose API this one follows. Clients choose their calls by it.
const hadoopVersion = "3.4.2"

func (s *server) info(c *call) error {
	summary, _, err := s.service.GetCluster(c.Context(), c.by)
	build := "Bobbin " + s.version
	return c.send(object{"clusterInfo": object{
		"id": summary.LoadedAt, "startedOn": summary.LoadedAt, "state": "STARTED", "haState": "ACTIVE",
		"resourceManagerVersion": hadoopVersion, "resourceManagerBuildVersion": build, "resourceManagerVersionBuiltOn": "",
		"hadoopVersion": hadoopVersion, "hadoopBuildVersion": build, "hadoopVersionBuiltOn": "",
	}}, err)
}

func (s *server) metrics(c *call) error {
	census, err := s.service.GetCensus(c.Context(), c.by)
	if err != nil {
		return err
	}
	return c.send(object{"clusterMetrics": metricsOf(census)}, nil)
}

func metricsOf(census *cluster.Census) object {
	summary, tally, nodes, apps := census.Summary, census.SinceLoad, census.NodesByState, census.AppsByState
	total, used, free := room(summary.Capacity), held(summary.Used), room(less(summary.Capacity, summary.Used))
	return object{
		"appsSubmitted": tally.Submitted, "appsCompleted": tally.Finished, "appsFailed": tally.Failed, "appsKilled": tally.Killed,
		"appsPending": apps[record.AppSubmitted] + apps[record.AppAccepted], "appsRunning": apps[record.AppRunning],

		"totalMB": total.Memory, "allocatedMB": used.Memory, "availableMB": free.Memory, "reservedMB": 0,
		"totalVirtualCores": total.VCores, "allocatedVirtualCores": used.VCores, "availableVirtualCores": free.VCores, "reservedVirtualCores": 0,
		"containersAllocated": summary.Containers, "containersPending": census.Queues[0].Waiting, "containersReserved": 0,

		"totalNodes": summary.Nodes, "activeNodes": nodes[record.NodeRunning], "unhealthyNodes": nodes[record.NodeUnhealthy],
		"decommissioningNodes": nodes[record.NodeDecommissioning], "decommissionedNodes": nodes[record.NodeDecommissioned],
		"lostNodes": nodes[record.NodeLost], "shutdownNodes": nodes[record.NodeShutdown], "rebootedNodes": 0,
	}
}

// size is YARN's resource, whose cores are whole.
type size struct {
	Memory int64 `json:"memory"`
	VCores int64 `json:"vCores"`
}

// room rounds cores down, so that whatever is said to fit does.
func room(a resource.Amounts) size { return size{a.MemoryMiB, a.MilliCores / resource.Unit} }

// held rounds cores up, so that nothing in use shows as zero.
func held(a resource.Amounts) size {
	return size{a.MemoryMiB, (a.MilliCores + resource.Unit - 1) / resource.Unit}
}

// less subtracts memory and cores, down to zero.
func less(a, b resource.Amounts) resource.Amounts {
	return resource.Amounts{MemoryMiB: max(0, a.MemoryMiB-b.MemoryMiB), MilliCores: max(0, a.MilliCores-b.MilliCores)}
}

// percent is exact to three places, and zero of nothing.
func percent(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return math.Round(1e5*float64(part)/float64(whole)) / 1e3
}

// usedPercent goes by memory or cores, whichever is fuller.
func usedPercent(used, whole resource.Amounts) float64 {
	return max(percent(used.MemoryMiB, whole.MemoryMiB), percent(used.MilliCores, whole.MilliCores))
}
