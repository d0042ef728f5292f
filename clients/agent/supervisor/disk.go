package supervisor

import (
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/quota"
	"github.com/bobbin-cluster/bobbin/core/pause"
)

// guardDisk kills the containers that take too much of the disk, until the supervisor ends.
func (s *supervisor) guardDisk() {
	var guard quota.Guard
	pause.Every(s.lasts, quota.Interval, func() {
		if policy, containers := s.diskUsers(); policy != nil {
			for id, reason := range guard.Check(*policy, containers) {
				s.evict(id, reason)
			}
		}
	})
}

func (s *supervisor) diskUsers() (*quota.Policy, []quota.Container) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var containers []quota.Container
	for id, c := range s.live {
		containers = append(containers, quota.Container{ID: id, User: c.User, Dirs: c.Dirs, Processes: c.askProcesses})
	}
	return s.disk, containers
}

func (s *supervisor) evict(id, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.live[id]; c != nil {
		select {
		case c.evicted <- reason:
		default: // it has been told
		}
	}
}

// askProcesses lists the processes from another goroutine. A container that is starting or ending has none to tell of.
func (c *container) askProcesses() []int {
	const patience = 20 * time.Millisecond
	answer := make(chan []int, 1)
	select {
	case c.errands <- func() { answer <- c.box.Processes() }:
		return <-answer
	case <-c.wanted.Done():
	case <-time.After(patience):
	}
	return nil
}
