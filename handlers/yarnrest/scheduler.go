package yarnrest

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/core/service"
)

// A queue is a place in the queue tree.
type queue struct {
	scheduler.QueueStatus
	name     string
	settings config.Queue // with what it inherits
	parent   *queue
	children []*queue
}

// schedulerState is what the three shapes of /scheduler are made from.
type schedulerState struct {
	*cluster.Census
	users map[string]map[string]service.UserTotals // by queue and name
}

func (s *server) scheduler(c *call) error {
	census, err := s.service.GetCensus(c.Context(), c.by)
	state := schedulerState{Census: census}
	if err == nil && census.Config.Scheduler == config.Capacity {
		state.users, err = s.service.ListQueueUsers(c.Context(), c.by)
	}
	if err != nil {
		return err
	}
	var info object
	switch root := state.tree(); state.Config.Scheduler {
	case config.Capacity:
		info = state.capacityQueue(root, root)
		info["type"] = "capacityScheduler"
	case config.FIFO:
		info = state.fifo(root)
	default:
		info = object{"type": "fairScheduler", "rootQueue": state.fairQueue(root)}
	}
	return c.send(object{"scheduler": object{"schedulerInfo": info}}, nil)
}

// tree returns the root.
func (s *schedulerState) tree() *queue {
	root := &queue{QueueStatus: s.Queues[0], name: config.RootQueue, settings: s.Config.Root}
	byPath, configured := map[string]*queue{root.Path: root}, map[string]*config.Queue{}
	for _, status := range s.Queues[1:] {
		dot := strings.LastIndexByte(status.Path, '.')
		parent := byPath[status.Path[:dot]]
		if len(parent.children) == 0 {
			for _, child := range parent.settings.Queues {
				configured[parent.Path+"."+child.Name] = child
			}
		}
		q := &queue{QueueStatus: status, name: status.Path[dot+1:], parent: parent}
		q.settings = *cmp.Or(configured[q.Path], parent.settings.OnDemand, new(config.Queue))
		q.settings.Inherited = q.settings.Under(parent.settings.Inherited)
		byPath[q.Path], parent.children = q, append(parent.children, q)
	}
	return root
}

func (q *queue) describeChildren(describe func(*queue) object) object {
	children := make([]object, len(q.children))
	for i, child := range q.children {
		children[i] = describe(child)
	}
	return object{"queue": children}
}

// limitOf writes the lack of a limit as YARN does.
func limitOf(stated *int) int { return *cmp.Or(stated, new(math.MaxInt32)) }

func (s *schedulerState) fifo(root *queue) object {
	return object{
		"type": "fifoScheduler", "qstate": root.State, "capacity": 1.0, "usedCapacity": usedPercent(s.Used, s.Capacity) / 100,
		"minQueueMemoryCapacity": max(s.Config.Allocation.Minimum[resource.Memory], s.Config.Allocation.Increment[resource.Memory]),
		"maxQueueMemoryCapacity": cmp.Or(s.Config.Allocation.Maximum[resource.Memory], s.Capacity.MemoryMiB),
		"numNodes":               s.NodesByState[record.NodeRunning], "numContainers": s.Containers,
		"totalNodeCapacity": s.Capacity.MemoryMiB, "usedNodeCapacity": s.Used.MemoryMiB, "availNodeCapacity": less(s.Capacity, s.Used).MemoryMiB,
	}
}

func (s *schedulerState) fairQueue(q *queue) object {
	policy := "DRF"
	if slices.Contains([]config.Policy{config.FIFO, config.Capacity}, q.Ordering) && q.Leaf {
		policy = "FIFO"
	}
	demand := resource.Amounts{MemoryMiB: q.Used.MemoryMiB + q.Pending.MemoryMiB, MilliCores: q.Used.MilliCores + q.Pending.MilliCores}
	info := object{
		"queueName": q.Path, "schedulingPolicy": policy, "maxApps": limitOf(q.settings.MaxRunningApps),
		"minResources": room(q.Guarantee), "maxResources": room(q.Max), "clusterResources": room(s.Capacity),
		"fairResources": room(q.FairShare), "steadyFairResources": room(q.SteadyShare),
		"usedResources": held(q.Used), "demandResources": held(demand), "reservedResources": size{},
		"allocatedContainers": q.Containers, "pendingContainers": q.Waiting, "reservedContainers": 0,
		"preemptable": *cmp.Or(q.settings.Preemptible, new(true)),
	}
	if q.Leaf {
		info["type"], info["numActiveApps"], info["numPendingApps"] = "fairSchedulerLeafQueueInfo", q.RunningApps, q.PendingApps
	} else {
		info["childQueues"] = q.describeChildren(s.fairQueue)
	}
	return info
}
