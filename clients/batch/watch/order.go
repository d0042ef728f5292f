package watch

import (
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/core/taskset"
)

// order holds each task's output back until every task before it is over.
type order struct {
	policy  batch.Policy
	spool   *spool
	show    func(source, []byte)
	head    int // the task whose turn it is
	over    *taskset.Set
	tries   map[int]batch.Tries
	waiting map[int][]piece
}

type piece struct {
	source
	extent
}

func newOrder(job *batch.Job, spool *spool, show func(source, []byte)) *order {
	o := &order{spool: spool, show: show, over: new(taskset.Set), tries: map[int]batch.Tries{}, waiting: map[int][]piece{}}
	if job != nil {
		o.policy, o.over = job.Policy, job.Done.Clone()
	}
	for o.over.Has(o.head) {
		o.head++
	}
	return o
}

func (o *order) add(from source, data []byte) error {
	if from.task <= o.head {
		o.show(from, data)
		return nil
	}
	held, err := o.spool.hold(data)
	if err == nil {
		o.waiting[from.task] = append(o.waiting[from.task], piece{from, held})
	}
	return err
}

// ended judges a try as the master does. Not knowing its size, it errs toward expecting another.
func (o *order) ended(task int, reason api.Reason) error {
	tries := o.tries[task]
	if verdict := o.policy.Judge(&tries, reason, 0); verdict != batch.Succeeded && verdict != batch.Failed {
		o.tries[task] = tries
		return nil
	}
	delete(o.tries, task)
	for o.over.Add(task); o.over.Has(o.head); {
		o.head++
		if err := o.release(o.head); err != nil {
			return err
		}
	}
	return nil
}

func (o *order) release(task int) error {
	for _, p := range o.waiting[task] {
		data, err := o.spool.take(p.extent)
		if err != nil {
			return err
		}
		o.show(p.source, data)
	}
	delete(o.waiting, task)
	return nil
}

func (o *order) releaseAll() error {
	for _, task := range slices.Sorted(maps.Keys(o.waiting)) {
		if err := o.release(task); err != nil {
			return err
		}
	}
	return nil
}
