package ui

import (
	"fmt"
	"sort"
	"strconv"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

type taskGrid struct {
	cells  []cell
	shown  span
	total  int
	notRun int
}

func newTaskGrid(v *visit, total int, tasks api.Tasks) taskGrid {
	// A master may use indexes without saying how many there are.
	for _, ranges := range [][]api.TaskRange{tasks.Running, tasks.Succeeded, tasks.Failed} {
		if len(ranges) > 0 {
			total = max(total, ranges[len(ranges)-1].End)
		}
	}
	grid := taskGrid{shown: v.zoom(total), total: total, notRun: total}
	for _, ranges := range [][]api.TaskRange{tasks.Running, tasks.Succeeded, tasks.Failed} {
		grid.notRun -= countWithin(ranges, span{0, total})
	}
	for _, part := range grid.shown.split(grid.shown.perCell()) {
		grid.cells = append(grid.cells, taskCell(v, part, tasks))
	}
	return grid
}

// taskCell takes the colour of what most needs attention, so that one failure in a thousand shows.
func taskCell(v *visit, part span, tasks api.Tasks) cell {
	running, succeeded, failed := countWithin(tasks.Running, part), countWithin(tasks.Succeeded, part), countWithin(tasks.Failed, part)
	c, state := cell{tone: "idle"}, "not run"
	switch {
	case failed > 0:
		c.tone, state = "bad", "failed"
	case running > 0:
		c.tone, state = "busy", "running"
	case succeeded == part.size():
		c.tone, state = "good", "succeeded"
	case succeeded > 0:
		c.tone = "good partly"
	}
	if part.size() == 1 {
		c.label = fmt.Sprintf("Task %d: %s", part.start, state)
		c.url = v.link("task", strconv.Itoa(part.start), "show", "", "page", "") + "#timeline"
		return c
	}
	c.label = fmt.Sprintf("Tasks %d–%d: %d succeeded, %d failed, %d running", part.start, part.end-1, succeeded, failed, running)
	c.url = v.zoomLink(part)
	return c
}

// countWithin counts the indexes of sorted ranges that lie in a span.
func countWithin(ranges []api.TaskRange, part span) (n int) {
	for _, r := range ranges[sort.Search(len(ranges), func(i int) bool { return ranges[i].End > part.start }):] {
		if r.Start >= part.end {
			break
		}
		n += min(r.End, part.end) - max(r.Start, part.start)
	}
	return n
}
