package scheduler

import "github.com/bobbin-cluster/bobbin/core/resource"

// Guarantee returns what the queue with this path is guaranteed, over all partitions. An unknown one has nothing.
func (s *Scheduler) Guarantee(path string) resource.Amounts {
	var sum vector
	if q := s.queues[path]; q != nil {
		for _, a := range q.accounts {
			sum.Add(&a.guarantee)
		}
	}
	return s.names.Amounts(&sum)
}
