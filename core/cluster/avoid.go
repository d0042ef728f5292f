package cluster

import (
	"maps"
	"slices"
	"sort"

	"github.com/bobbin-cluster/bobbin/core/cluster/footprint"
)

// setPlaces replaces the places that the application must stay off, and the nodes that it would rather.
func (s *State) setPlaces(a *app, blacklist, avoid []string) {
	if slices.Equal(blacklist, a.Blacklist) && slices.Equal(avoid, a.Avoid) {
		return
	}
	a.keep(footprint.Names(blacklist, avoid) - footprint.Names(a.Blacklist, a.Avoid))
	a.Blacklist, a.Avoid = blacklist, avoid
	s.changes.apps.add(a)
	s.applyPlaces(a)
}

func (s *State) applyPlaces(a *app) {
	s.heed(a, len(a.Avoid))
	if len(a.Avoid) == 0 {
		s.stopAvoiding(a)
	} else {
		s.avoiding[a.ID], s.toReview[a.ID] = a, a
	}
}

func (s *State) stopAvoiding(a *app) {
	delete(s.avoiding, a.ID)
	delete(s.toReview, a.ID)
}

// heed keeps the application off what it excludes and blacklists, and off the first n of the nodes that it avoids.
func (s *State) heed(a *app, n int) {
	a.heeded = n
	s.scheduler.SetBlacklist(a.scheduled, slices.Concat(a.submission.Exclude, a.Blacklist, a.Avoid[:n]))
}

// reviewAvoidance keeps each application off as many of the nodes that it avoids as leaves it somewhere to run.
func (s *State) reviewAvoidance() {
	if s.intakeChanged {
		s.intakeChanged = false
		maps.Copy(s.toReview, s.avoiding)
	}
	if len(s.toReview) == 0 {
		return
	}
	defer clear(s.toReview)
	for _, a := range slices.SortedFunc(maps.Values(s.toReview), func(a, b *app) int { return a.ID.Compare(b.ID) }) {
		if a.heeded == len(a.Avoid) && s.scheduler.FitsOpenNodes(a.scheduled) {
			continue
		}
		s.heed(a, sort.Search(len(a.Avoid), func(n int) bool {
			s.heed(a, n+1)
			return !s.scheduler.FitsOpenNodes(a.scheduled)
		}))
	}
}
