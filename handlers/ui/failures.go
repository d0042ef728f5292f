package ui

import (
	"fmt"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/batch/submit"
	"github.com/bobbin-cluster/bobbin/core/words"
)

const (
	maxFailuresShown = 10
	maxInputsCached  = 64
	maxInputShown    = 1000 // characters; a row comes with its columns' names, which have no bound
)

// A failedTask is one whose last counted try failed.
type failedTask struct {
	index int
	input string // its line or row, if it has one that the visitor may see
	tries []api.Container
}

func (f failedTask) lastTry() api.Container { return f.tries[len(f.tries)-1] }

func (d *appDetail) readFailures(v *visit) error {
	indexes := batch.FirstTasks(d.tasks.ranges[failed], maxFailuresShown)
	var inputs map[int]string
	if d.job != nil && d.job.EachLine && len(indexes) > 0 {
		inputs = v.site.inputs.read(v, d, indexes)
	}
	wanted := indexes
	if picked := v.number("task"); picked != nil {
		wanted = append([]int{*picked}, indexes...)
	}
	err := v.readTries(d.ID, wanted...)
	for _, index := range indexes {
		if tries := v.triesByTask[index]; len(tries) > 0 {
			d.failures = append(d.failures, failedTask{index, inputs[index], tries})
		}
	}
	return err
}

// inputCache spares each update of a page from reading a job's whole list. One list is read at a time.
type inputCache struct {
	mu     sync.Mutex
	inputs *simplelru.LRU[string, map[int]string]
}

func newInputCache() *inputCache {
	inputs, _ := simplelru.NewLRU[string, map[int]string](maxInputsCached, nil) // only a size below 1 fails
	return &inputCache{inputs: inputs}
}

func (c *inputCache) read(v *visit, d *appDetail, tasks []int) map[int]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := fmt.Sprint(v.cluster.Caller.ID, d.ID, tasks)
	inputs, isKnown := c.inputs.Get(key)
	if !isKnown {
		if inputs = submit.Inputs(v.ctx, v.api, d.submission, d.job, tasks); inputs != nil {
			for task, input := range inputs {
				inputs[task] = words.Shorten(input, maxInputShown)
			}
			c.inputs.Add(key, inputs)
		}
	}
	return inputs
}
