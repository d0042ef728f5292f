// Package wire gives the API's shape to values that the command line also prints with no server.
package wire

import (
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
)

// Queues converts a queue tree.
func Queues(queues []scheduler.QueueStatus) api.QueueList {
	list := api.QueueList{Queues: make([]api.Queue, len(queues))}
	for i, q := range queues {
		list.Queues[i] = api.Queue{
			Path:      q.Path,
			State:     api.QueueState(q.State),
			Leaf:      q.Leaf,
			Ordering:  string(q.Ordering),
			Weight:    q.Weight,
			Guarantee: api.NewTotal(q.Guarantee),
			Max:       api.NewTotal(q.Max),
			FairShare: api.NewTotal(q.FairShare),
			Used:      api.NewTotal(q.Used),
			Pending:   api.NewTotal(q.Pending),
			Apps:      q.Apps,
		}
	}
	return list
}
