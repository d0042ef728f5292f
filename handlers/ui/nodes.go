package ui

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	nodesPerPage = 50
	heldPerPage  = 20
	nodesPerCall = 1000
	maxNodes     = 50_000
)

// drainDeadlines are in milliseconds.
var drainDeadlines = []option{{"", "Let them finish"}, {"3600000", "Stop them in 1 hour"}, {"600000", "Stop them in 10 minutes"}, {"0", "Stop them now"}}

// nodeSurvey is all that the page of nodes shows.
type nodeSurvey struct {
	states  []option
	heat    heatMap
	rows    []api.Node
	pages   pager
	isWhole bool
}

func nodesPage(v *visit) (page, error) {
	nodes, isWhole, err := searchNodes(v)
	survey := nodeSurvey{states: nodeStates(nodes), isWhole: isWhole}
	if state := v.text("state"); state != nil {
		nodes = slices.DeleteFunc(nodes, func(n api.Node) bool { return string(n.State) != *state })
	}
	slices.SortStableFunc(nodes, func(a, b api.Node) int { return cmp.Compare(a.Rack, b.Rack) })
	survey.heat = newHeatMap(v, nodes)
	survey.rows, survey.pages = cutPage(v, nodes[survey.heat.shown.start:survey.heat.shown.end], nodesPerPage)
	return page{title: "Nodes", section: "/ui/nodes", body: nodesView(v, &survey)}, err
}

// searchNodes returns the nodes whose name, rack or partition holds the text that was searched for.
func searchNodes(v *visit) (nodes []api.Node, isWhole bool, _ error) {
	text, params := strings.ToLower(api.OrZero(v.text("q"))), api.ListNodesParams{Limit: new(nodesPerCall)}
	nodes = make([]api.Node, 0, min(v.cluster.Nodes, maxNodes))
	for range maxNodes / nodesPerCall {
		list, err := decode[api.NodeList](v.api.ListNodes(v.ctx, &params))
		for _, n := range list.Nodes {
			if text == "" || strings.Contains(strings.ToLower(n.Name+"\n"+n.Rack+"\n"+n.Partition), text) {
				nodes = append(nodes, n)
			}
		}
		if list.NextPage == "" {
			return nodes, true, err
		}
		params.Page = &list.NextPage
	}
	return nodes, false, nil
}

// nodeStates offers each state that some node is in, with its count.
func nodeStates(nodes []api.Node) []option {
	counts := map[api.NodeState]int{}
	for _, n := range nodes {
		counts[n.State]++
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

func nodePage(v *visit) (page, error) {
	node, err := decode[api.Node](v.api.GetNode(v.ctx, v.id()))
	if err != nil {
		return page{}, err
	}
	held, err := readHeld(v)
	if err != nil {
		return page{}, err
	}
	activity, err := readActivity(v, api.GetActivitiesParams{Node: &node.ID})
	return page{title: node.Name, section: "/ui/nodes", body: nodeView(v, node, held, activity)}, err
}

// held is one page of a node's containers, with their applications.
type held struct {
	api.ContainerList
	apps map[api.AppID]api.App
}

func readHeld(v *visit) (h held, err error) {
	h.apps = map[api.AppID]api.App{}
	params := api.ListNodeContainersParams{Limit: new(heldPerPage), Page: v.text("page")}
	h.ContainerList, err = decode[api.ContainerList](v.api.ListNodeContainers(v.ctx, v.id(), &params))
	for _, c := range h.Containers {
		if _, known := h.apps[c.AppID]; !known && err == nil {
			h.apps[c.AppID], err = decode[api.App](v.api.GetApp(v.ctx, c.AppID, nil))
		}
	}
	return h, err
}

func isDrained(n api.Node) bool {
	return n.State == api.NodeStateDECOMMISSIONING || n.State == api.NodeStateDECOMMISSIONED
}

func drainNode(v *visit) (*http.Response, error) {
	if err := v.request.ParseForm(); err != nil {
		return nil, problem(http.StatusBadRequest, "the form cannot be read: "+err.Error())
	}
	form := v.request.PostForm
	drain := api.DrainRequest{Reason: form.Get("reason")}
	if text := form.Get("withinMs"); text != "" {
		within, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, problem(http.StatusBadRequest, "the deadline must be a whole number of milliseconds")
		}
		drain.WithinMs = &within
	}
	return v.api.DrainNode(v.ctx, v.id(), drain)
}

func resumeNode(v *visit) (*http.Response, error) { return v.api.ResumeNode(v.ctx, v.id()) }
