package yarnrest

import (
	"cmp"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
)

var nodeStates = []string{"NEW", "RUNNING", "UNHEALTHY", "DECOMMISSIONING", "DECOMMISSIONED", "LOST", "REBOOTED", "SHUTDOWN"}

type nodeInfo struct {
	ID                    string           `json:"id"`
	Rack                  string           `json:"rack"`
	State                 record.NodeState `json:"state"`
	HostName              string           `json:"nodeHostName"`
	HTTPAddress           string           `json:"nodeHTTPAddress"` // agents listen on no port
	LastHealthUpdate      record.Time      `json:"lastHealthUpdate"`
	HealthReport          string           `json:"healthReport"`
	Version               string           `json:"version"`
	Containers            int              `json:"numContainers"`
	UsedMemoryMB          int64            `json:"usedMemoryMB"`
	AvailMemoryMB         int64            `json:"availMemoryMB"`
	UsedVirtualCores      int64            `json:"usedVirtualCores"`
	AvailableVirtualCores int64            `json:"availableVirtualCores"`
	Labels                []string         `json:"nodeLabels,omitempty"`
	Used                  size             `json:"usedResource"`
	Available             size             `json:"availableResource"`
	Total                 size             `json:"totalResource"`
}

func describeNode(n cluster.NodeView) nodeInfo {
	machine, used, free := &n.Machine, held(n.Used), size{}
	if n.State == record.NodeRunning {
		free = room(less(machine.Resources, n.Used))
	}
	info := nodeInfo{
		ID: machine.Name, Rack: cmp.Or(machine.Rack, scheduler.DefaultRack), State: n.State, HostName: machine.Name,
		LastHealthUpdate: n.HeardAt, HealthReport: n.HealthReport, Version: machine.Version, Containers: n.Containers,
		UsedMemoryMB: used.Memory, AvailMemoryMB: free.Memory, UsedVirtualCores: used.VCores, AvailableVirtualCores: free.VCores,
		Used: used, Available: free, Total: room(machine.Resources),
	}
	if machine.Partition != "" {
		info.Labels = []string{machine.Partition}
	}
	return info
}

func (s *server) listNodes(c *call) error {
	states, err := c.choices(nodeStates, "states")
	if err != nil {
		return err
	}
	nodes := paged(func(last cluster.NodeView) ([]cluster.NodeView, error) {
		return s.service.ListNodes(c.Context(), c.by, last.Machine.Name, pageSize, "")
	})
	return sendList(c, "nodes", "node", describeNode, func(yield func(cluster.NodeView, error) bool) {
		for n, err := range nodes {
			if (err != nil || states.admits(string(n.State))) && !yield(n, err) {
				return
			}
		}
	})
}

func (s *server) getNode(c *call) error {
	node, err := s.service.GetNode(c.Context(), c.by, c.PathValue("node"))
	return c.send(object{"node": describeNode(node)}, err)
}
