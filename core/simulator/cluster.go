package simulator

import (
	"math"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// cluster is the size of the simulated machines.
type cluster struct {
	names    resource.Names
	capacity resource.Vector
	nodes    map[resource.Vector]int // how many have each size
}

func newCluster(machines []record.Machine, capacity resource.Amounts) (*cluster, error) {
	names, err := resource.NewNames().With(capacity.CustomNames()...)
	if err != nil {
		return nil, err
	}
	c := &cluster{names: names, nodes: map[resource.Vector]int{}}
	c.capacity = c.vector(capacity)
	for _, machine := range machines {
		size := c.vector(machine.Resources)
		size[resource.GPUDim] = max(size[resource.GPUDim], int64(len(machine.GPUs))*resource.Unit)
		c.nodes[size]++
	}
	return c, nil
}

func (c *cluster) vector(size resource.Amounts) resource.Vector {
	v, _ := c.names.Vector(size)
	return v
}

// roomFor returns the most containers of a size that the empty cluster could hold. The size is not zero.
func (c *cluster) roomFor(size resource.Vector) (room int64) {
	for node, count := range c.nodes {
		each := int64(math.MaxInt32)
		for d, amount := range size {
			if amount > 0 {
				each = min(each, node[d]/amount)
			}
		}
		room += each * int64(count)
	}
	return room
}
