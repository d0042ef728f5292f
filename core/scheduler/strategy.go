package scheduler

import (
	"time"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

// Turnover is brisk once two spans in a row have each seen this many containers end: 500 a second.
const (
	turnoverSpan = 250 * time.Millisecond
	briskEndings = 125
	staysBrisk   = 2 * time.Second
)

// turnover tells a steady stream of short containers from a quiet cluster, and from one large job's end.
type turnover struct {
	span        int64
	endings     int // in that span
	followsMany bool
	briskUntil  record.Time
}

func (t *turnover) noteEnding(now record.Time) {
	if span := int64(now) / turnoverSpan.Milliseconds(); span != t.span {
		t.followsMany = span == t.span+1 && t.endings >= briskEndings
		t.span, t.endings = span, 0
	}
	if t.endings++; t.followsMany && t.endings >= briskEndings {
		t.briskUntil = now.Add(staysBrisk)
	}
}

// directionFor packs custom resources, so that whole nodes of them stay free, and masters, so that they are in the way
// on few nodes. It spreads the rest, unless turnover is brisk: each container would then cost its node two calls.
func (s *Scheduler) directionFor(c *class) index.Direction {
	packs := c.master || c.needsCustom() || s.now < s.turnover.briskUntil
	if own := c.placement.Strategy; own != "" {
		packs = own == record.Pack
	} else if usual := s.cfg.Allocation.Strategy; usual != "" {
		packs = usual == config.Pack
	}
	if packs {
		return index.Ascending
	}
	return index.Descending
}
