package scheduler

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// CheckResize rounds a new size for an allocation, or refuses it. It changes nothing.
func (s *Scheduler) CheckResize(al *Allocation, to resource.Amounts) (resource.Amounts, error) {
	c := al.class
	size, err := s.normalSize(c.app.queue, to, c.master)
	if err != nil {
		return resource.Amounts{}, err
	}
	if has := al.size[resource.GPUDim]; size[resource.GPUDim] != has {
		return resource.Amounts{}, refusal.Invalid.New("gpu_resize",
			"a container's GPUs cannot change once it is granted: keep %s in the new size", s.names.Format(resource.GPUDim, has))
	}
	if growth := size.Beyond(al.size); growth != (vector{}) {
		if d := size.Lacks(&al.node.capacity); d >= 0 && growth[d] > 0 {
			return resource.Amounts{}, refusal.TooLarge.New("above_node", "%s is more than the container's node %s has, %s: ask for a new container",
				s.names.Format(d, size[d]), al.node.name, s.names.Format(d, al.node.capacity[d]))
		}
		if err := s.checkQueueMaxima(c.app.queue, c.pool, size, 1); err != nil {
			return resource.Amounts{}, err
		}
	}
	return s.names.Amounts(&size), nil
}

// Resize asks for a size that has passed CheckResize. It takes effect in a round: the next one
// if nothing grows, else the first in which there is room. The present size cancels a pending one.
func (s *Scheduler) Resize(al *Allocation, to resource.Amounts) {
	size, _ := s.names.Vector(to)
	if size == *al.size || al.released {
		al.resizeTo = nil
		return
	}
	if !al.resizing {
		al.resizing, s.resizing = true, append(s.resizing, al)
	}
	al.resizeTo = &size
	s.changed()
}

func (s *Scheduler) applyResizes() {
	// One container's shrinking may make room for an earlier one to grow.
	for s.mayResize {
		s.mayResize = false
		s.resizing = slices.DeleteFunc(s.resizing, func(al *Allocation) bool {
			if al.resizeTo != nil && al.hasRoomToResize() {
				s.resize(al)
			}
			al.resizing = al.resizeTo != nil
			return !al.resizing
		})
	}
}

// hasRoomToResize lets growth go ahead of ordinary reservations, which may well be waiting
// for this very container to finish.
func (al *Allocation) hasRoomToResize() bool {
	growth := al.resizeTo.Beyond(al.size)
	if growth == (vector{}) {
		return true
	}
	c, room := al.class, al.node.free
	for _, h := range al.node.holds {
		if h.reservation.forced {
			room.Sub(&h.room)
		}
	}
	for a := c.account.parent; a != nil; a = a.parent {
		if a.limited {
			left := a.max.Beyond(&a.used).Beyond(&a.promised)
			room.LowerTo(&left)
		}
	}
	return !al.leaving && growth.Fits(&room) && (!c.master || c.masterLimit(&growth, 1).passed())
}

func (s *Scheduler) resize(al *Allocation) {
	leaving := al.leaving
	al.setLeaving(false)
	al.occupy(-1)
	al.charge(-1)
	al.size, al.resizeTo = al.resizeTo, nil
	al.occupy(1)
	al.charge(1)
	al.setLeaving(leaving)
	s.afterShrinking(al)
	s.round.Resized = append(s.round.Resized, al)
}
