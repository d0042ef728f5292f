package cluster

import (
	"maps"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// chargeTime adds to the application's usage the time that the container has had its present size.
func (s *State) chargeTime(c *container) {
	usage := &c.app().Usage
	seconds := s.now.Sub(max(c.GrantedAt, c.ResizedAt)).Seconds()
	usage.MemoryMiBSeconds += float64(c.Resources.MemoryMiB) * seconds
	usage.VcoreSeconds += resource.Count(c.Resources.MilliCores) * seconds
	if len(c.Resources.Custom) > 0 {
		custom := map[string]float64{} // the old map may be in a batch that is being saved
		maps.Copy(custom, usage.CustomSeconds)
		for name, milli := range c.Resources.Custom {
			custom[name] += resource.Count(milli) * seconds
		}
		usage.CustomSeconds = custom
	}
	s.changes.apps.add(c.app())
}

func (a *app) chargeExit(c *container) {
	a.Usage.Containers++
	a.Usage.CPUSeconds += c.Exit.CPUSeconds
	a.Usage.PeakMiBSeconds += float64(c.Exit.PeakMemoryMiB) * c.EndedAt.Sub(c.GrantedAt).Seconds()
	if c.Exit.Reason == record.ReasonPreempted {
		a.Usage.Preempted++
	}
	if !c.IsMaster {
		a.Usage.PeakMemoryMiB = max(a.Usage.PeakMemoryMiB, c.Exit.PeakMemoryMiB)
	}
}
