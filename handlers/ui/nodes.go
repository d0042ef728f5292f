package ui

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	nodesPerPage = 50
	maxNodes     = 50_000
)

// nodeSurvey is all that the page of nodes shows.
type nodeSurvey struct {
	states  []option
	heat    heatMap
	table   table[*api.Node]
	isWhole bool
}

func nodesPage(v *visit) (page, error) {
	nodes, isWhole, err := v.nodes().scan(maxNodes)
	if text := strings.ToLower(api.OrZero(v.text("q"))); text != "" {
		nodes = slices.DeleteFunc(nodes, func(n *api.Node) bool {
			return !strings.Contains(strings.ToLower(n.Name+"\n"+n.Rack+"\n"+n.Partition), text)
		})
	}
	survey := nodeSurvey{states: nodeFilters(nodes), isWhole: isWhole}
	if state := v.text("state"); state != nil {
		nodes = slices.DeleteFunc(nodes, func(n *api.Node) bool { return !slices.Contains(statesOf(n), api.NodeState(*state)) })
	}
	slices.SortFunc(nodes, func(a, b *api.Node) int {
		if a.Rack != b.Rack {
			return cmp.Or(compareText(a.Rack, b.Rack), cmp.Compare(a.Rack, b.Rack))
		}
		return compareText(a.Name, b.Name)
	})
	survey.heat = newHeatMap(v, nodes)
	survey.table = tableOf(v, nodeColumns(v.cluster.Capacity), nodes[survey.heat.shown.start:survey.heat.shown.end], nodesPerPage)
	return page{title: "Nodes", section: "/ui/nodes", body: nodesView(v, &survey)}, err
}

// nodes gives pointers, since the page moves every node about as it filters and sorts.
func (v *visit) nodes() source[*api.Node] {
	return func(mark *api.Page, limit int) ([]*api.Node, string, error) {
		list, err := delivered[api.NodeList](v, func(ctx context.Context) (*http.Response, error) {
			return v.api.ListNodes(ctx, &api.ListNodesParams{Page: mark, Limit: &limit})
		})
		nodes := make([]*api.Node, len(list.Nodes))
		for i := range nodes {
			nodes[i] = &list.Nodes[i]
		}
		return nodes, list.NextPage, err
	}
}

func nodeColumns(capacity api.Total) []column[*api.Node] {
	columns := []column[*api.Node]{
		{"Node", "", byText(func(n *api.Node) string { return n.Name })},
		{"State", "", byText(func(n *api.Node) string { return stateName(string(statesOf(n)[0])) })},
		{"Rack", "", byText(func(n *api.Node) string { return n.Rack })},
	}
	for _, k := range mainKinds(capacity) {
		columns = append(columns, column[*api.Node]{k.label(), "", byAmount(func(n *api.Node) float64 { return loadOf(n, k) })})
	}
	return append(columns, column[*api.Node]{"Containers", "number", byAmount(func(n *api.Node) int { return n.Containers })})
}

// statesOf returns a node's state. One that is drained and then goes down has two: it will still be drained when it is back.
func statesOf(n *api.Node) []api.NodeState {
	if n.Drained && (n.State == api.NodeStateLOST || n.State == api.NodeStateSHUTDOWN) {
		return []api.NodeState{api.NodeStateDECOMMISSIONED, n.State}
	}
	return []api.NodeState{n.State}
}

// nodeFilters offers each state that some node is in, with its count.
func nodeFilters(nodes []*api.Node) []option {
	counts := map[api.NodeState]int{}
	for _, n := range nodes {
		for _, state := range statesOf(n) {
			counts[state]++
		}
	}
	options := []option{{"", "All (" + count(len(nodes)) + ")"}}
	for _, state := range []api.NodeState{
		api.NodeStateRUNNING, api.NodeStateUNHEALTHY, api.NodeStateDECOMMISSIONING, api.NodeStateDECOMMISSIONED, api.NodeStateLOST, api.NodeStateSHUTDOWN,
	} {
		if counts[state] > 0 {
			options = append(options, option{string(state), stateName(string(state)) + " (" + count(counts[state]) + ")"})
		}
	}
	return options
}
