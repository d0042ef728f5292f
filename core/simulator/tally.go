package simulator

import (
	"strings"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

const (
	rootPath = config.RootQueue
	// maxBuckets bounds a timeline. When it is full, its buckets become twice as long.
	maxBuckets = 256
)

// A tally adds up what happens in a queue and all below it. Its times are in milliseconds.
type tally struct {
	cluster   *cluster
	guarantee float64
	leaf      bool

	used    resource.Vector
	waiting int // containers
	at      record.Time

	jobs, containers, preemptions int
	waits, turnarounds            []record.Time // of the completed jobs
	work, lostWork, masterWork    float64       // vcores times time
	usedTime                      [resource.Dimensions]float64
	shareTime                     float64
	waitTime, shareWaitTime       float64 // while something waited

	step    record.Time
	buckets []bucket
}

// A bucket holds the integrals over one step of the timeline.
type bucket struct{ share, waiting float64 }

// addTallies gives a tally to each present queue that has none.
func (s *simulation) addTallies() {
	for _, q := range s.scheduler.Queues() {
		if s.tallies[q.Path] == nil {
			s.tallies[q.Path] = &tally{
				cluster: s.cluster, guarantee: new(s.cluster.vector(q.Guarantee)).Share(&s.cluster.capacity), leaf: q.Leaf, at: origin, step: 1,
			}
		}
	}
}

func (s *simulation) talliesOf(path string) []*tally {
	if s.tallies[path] == nil {
		s.addTallies()
	}
	tallies := []*tally{s.tallies[path]}
	for cut := strings.LastIndex(path, "."); cut >= 0; cut = strings.LastIndex(path, ".") {
		path = path[:cut]
		tallies = append(tallies, s.tallies[path])
	}
	return tallies
}

// advance books the time since the last change. Call it before each change.
func (t *tally) advance(now record.Time) {
	if now <= t.at {
		return
	}
	share, elapsed := t.used.Share(&t.cluster.capacity), float64(now-t.at)
	for d, amount := range t.used {
		t.usedTime[d] += float64(amount) * elapsed
	}
	t.shareTime += share * elapsed
	if t.waiting > 0 {
		t.waitTime += elapsed
		t.shareWaitTime += share * elapsed
	}
	for now-origin > t.step*maxBuckets {
		t.coarsen()
	}
	for t.at < now {
		i := int((t.at - origin) / t.step)
		if i == len(t.buckets) {
			t.buckets = append(t.buckets, bucket{})
		}
		until := min(now, origin+record.Time(i+1)*t.step)
		t.buckets[i].share += share * float64(until-t.at)
		t.buckets[i].waiting += float64(t.waiting) * float64(until-t.at)
		t.at = until
	}
}

func (t *tally) coarsen() {
	for i, b := range t.buckets {
		t.buckets[i] = bucket{}
		t.buckets[i/2].share += b.share
		t.buckets[i/2].waiting += b.waiting
	}
	t.buckets, t.step = t.buckets[:(len(t.buckets)+1)/2], t.step*2
}
