package ui

import (
	"fmt"
	"math"
	"strconv"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	// maxRacks is the most racks that are drawn apart.
	maxRacks = 60
	// heatLevels is the number of shades above the one for an empty node.
	heatLevels = 5
)

type heatMap struct {
	racks []rackCells
	shown span
	total int
}

type rackCells struct {
	name  string // empty for all racks together
	cells []cell
}

// newHeatMap draws nodes that are sorted by rack.
func newHeatMap(v *visit, nodes []*api.Node) heatMap {
	heat := heatMap{shown: v.zoom(len(nodes)), total: len(nodes)}
	var racks []span
	for i := heat.shown.start; i < heat.shown.end; i++ {
		if len(racks) == 0 || nodes[i].Rack != nodes[i-1].Rack {
			racks = append(racks, span{start: i})
		}
		racks[len(racks)-1].end = i + 1
	}
	if len(racks) > maxRacks {
		racks = []span{heat.shown}
	}
	for _, rack := range racks {
		var group rackCells
		if name := nodes[rack.start].Rack; name == nodes[rack.end-1].Rack {
			group.name = name
		}
		for _, part := range rack.split(heat.shown.perCell()) {
			group.cells = append(group.cells, heatCell(v, nodes, part))
		}
		heat.racks = append(heat.racks, group)
	}
	return heat
}

// heatCell shows the mean load of some nodes, unless one of them needs attention.
func heatCell(v *visit, all []*api.Node, part span) cell {
	nodes, by := all[part.start:part.end], kind(v.query.Get("by"))
	load, worst := 0.0, api.NodeStateRUNNING
	for _, n := range nodes {
		load += loadOf(n, by) / float64(len(nodes))
		if n.State != api.NodeStateRUNNING && tone(string(worst)) != "bad" {
			worst = statesOf(n)[0]
		}
	}
	c := cell{tone: heatTone(int(math.Ceil(min(load, 1) * heatLevels))), label: nodes[0].Name, url: nodeURL(nodes[0].ID)}
	if len(nodes) > 1 {
		c.label, c.url = fmt.Sprintf("%d nodes from %s", len(nodes), nodes[0].Name), v.zoomLink(part)
	}
	c.label += ": " + percent(load)
	if worst != api.NodeStateRUNNING {
		c.tone, c.label = "marked "+tone(string(worst)), c.label+", "+stateName(string(worst))
	}
	return c
}

func heatTone(level int) string { return "heat-" + strconv.Itoa(level) }

// loadOf is the share of one resource that is in use or, with none named, of the fullest.
func loadOf(n *api.Node, by kind) float64 {
	capacity := api.Total(n.Resources)
	if by == "" {
		return fullest(n.Used, capacity)
	}
	return by.share(n.Used, capacity)
}

func heatOptions(capacity api.Total) []option {
	options := []option{{"", "Fullest"}}
	for _, k := range kindsIn(capacity) {
		options = append(options, option{string(k), k.label()})
	}
	return options
}
