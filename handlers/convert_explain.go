package handlers

import (
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/record"
)

func explanationToWire(e explain.Explanation) api.Explanation {
	return api.Explanation{Summary: e.Summary, Verdict: api.Verdict(e.Verdict), Cause: causeToWire(e.Cause), Waits: all(e.Waits, waitToWire)}
}

func causeToWire(c explain.Cause) api.Cause {
	return api.Cause{Code: c.Code, Diagnostic: c.Diagnostic, Details: c.Details, Resource: c.Resource, Numbers: c.Numbers, Setting: c.Setting, SetAt: c.SetAt}
}

func waitToWire(w explain.Wait) api.Wait {
	return api.Wait{
		AskID: w.AskID, Waiting: w.Waiting, Resources: api.NewResources(w.Request.Resources),
		Verdict: api.Verdict(w.Verdict), Summary: w.Summary(), Cause: causeToWire(w.Cause), EstimatedStart: w.StartsAt.UTC(),
		Ahead: each(w.Ahead, func(r explain.Rival) api.Rival {
			return api.Rival{AppID: r.App.String(), User: r.User, Queue: r.Queue, Waiting: r.Waiting}
		}),
		Remedy: optional(w.Remedy, func(remedy explain.Remedy) api.Remedy {
			ask := optional(remedy.Request, func(r record.Request) api.Ask {
				return api.Ask{
					ID: w.AskID, Count: remedy.Count, Resources: api.NewResources(r.Resources), Priority: r.Priority,
					Gang: r.Gang, TimeLimitMs: r.TimeLimit.Milliseconds(), Placement: placementToWire(r.Placement),
				}
			})
			return api.Remedy{Summary: remedy.Summary, Queue: remedy.Queue, Priority: remedy.Priority, Ask: ask}
		}),
	}
}

func treeToWire(t explain.Tree) api.ActivityTree {
	return api.ActivityTree{At: t.At.UTC(), Root: activityToWire(t.Root)}
}

func activityToWire(a *explain.Activity) api.Activity {
	return api.Activity{
		Level: api.ActivityLevel(a.Level), Name: a.Name, Priority: a.Priority, State: api.ActivityState(a.State), Cause: causeToWire(a.Cause),
		Count: a.Count, Nodes: a.Nodes, Children: each(a.Children, activityToWire), Omitted: a.Omitted,
	}
}

func effectToWire(e cluster.Effect) api.AppEffect {
	return api.AppEffect{AppID: e.App.ID.String(), Name: e.App.Name, User: e.App.User, Queue: e.App.Queue, Containers: e.Containers, Reason: e.Reason}
}
