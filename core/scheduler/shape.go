package scheduler

import "math/bits"

// Every class that waits shows bits in its accounts' indexes. Most are shapes: with one bit, all
// the classes of a size are passed over at no cost, and brought back at no cost.
const (
	maxShapes  = 60
	shapeBits  = 1<<maxShapes - 1
	backlogBit = 1 << 60 // shows its need, and waits for the pool to have that much
	looseBit   = 1 << 61 // ready, but singled out, or of a shape for which no bit was left
	stuckBit   = 1 << 62 // has found no node, and may reserve one
	waitingBit = 1 << 63 // wants something, whatever keeps it back
	readyBits  = shapeBits | looseBit
)

// maxGangShapes keeps some bits from gangs, whose shapes tell only whether they pass a limit.
const maxGangShapes = 48

// shape is all of a class that decides whether it lacks room or passes a limit.
type shape struct {
	size          vector
	gangOf        int
	master, timed bool
}

// shapes gives a pool's bits to the shapes that are waited for.
type shapes struct {
	missed    uint64 // fit on no node
	inUse     uint64
	ofMasters uint64
	slots     [maxShapes]shape
	classes   [maxShapes]int
	slotOf    map[shape]int
}

func (t *shapes) acquire(c *class) uint64 {
	own := shape{size: c.size, master: c.master, timed: c.timeLimit > 0}
	if c.gang {
		own.gangOf = c.waiting
	}
	slot, known := t.slotOf[own]
	if c.impossible || c.gang && !known && bits.OnesCount64(t.inUse) >= maxGangShapes {
		return looseBit
	}
	if !known {
		slot = len(t.slotOf)
		if slot == maxShapes {
			slot = bits.TrailingZeros64(^t.inUse)
			if slot == maxShapes {
				return looseBit
			}
			delete(t.slotOf, t.slots[slot])
		}
		if t.slotOf == nil {
			t.slotOf = map[shape]int{}
		}
		t.slots[slot], t.slotOf[own] = own, slot
	}
	t.classes[slot]++
	t.inUse |= 1 << slot
	if c.master {
		t.ofMasters |= 1 << slot
	}
	return 1 << slot
}

func (t *shapes) release(bit uint64) {
	if bit&shapeBits == 0 {
		return
	}
	slot := bits.TrailingZeros64(bit)
	t.classes[slot]--
	if t.classes[slot] == 0 {
		t.inUse &^= bit
		t.missed &^= bit
		t.ofMasters &^= bit
	}
}

// retry brings back the shapes that fit in this room.
func (t *shapes) retry(room *vector) {
	for left := t.missed; left != 0; left &= left - 1 {
		if slot := bits.TrailingZeros64(left); t.slots[slot].size.Fits(room) {
			t.missed &^= 1 << slot
		}
	}
}
