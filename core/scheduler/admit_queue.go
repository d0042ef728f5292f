package scheduler

import (
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/words"
)

// chooseQueue returns the queue for a submission. It may not be attached yet.
func (s *Scheduler) chooseQueue(by record.Caller, named string) (*queue, error) {
	for _, rule := range s.cfg.Placement {
		list := config.ACL{Users: rule.Users, Groups: rule.Groups}
		matches := len(rule.Users)+len(rule.Groups) == 0 || list.Allows(by.User, by.Groups)
		if !matches || named != "" && !rule.Override {
			continue
		}
		if rule.Reject {
			advice := "name a queue"
			if rule.Override {
				advice = "ask an admin"
			}
			return nil, refusal.Forbidden.New("placement_rejected", "the placement rule on line %d of the configuration turns away %s: %s",
				rule.Source.Line("reject"), by.User, advice)
		}
		if q := s.ruleTarget(rule, by); q != nil {
			return q, nil
		}
	}
	if named != "" {
		return s.findLeaf(named)
	}
	if q := s.queues[config.RootQueue+"."+config.DefaultQueue]; q != nil && q.takesApps() {
		return q, nil
	}
	leaves := s.leafPaths(s.root)
	if len(leaves) == 1 {
		return s.queues[leaves[0]], nil
	}
	return nil, refusal.Invalid.New("queue_required", "there is no default queue, so name one: %s", words.Suggest("", leaves))
}

// ruleTarget returns the rule's queue for the first of the caller's groups that has one, or nil.
func (s *Scheduler) ruleTarget(rule config.Rule, by record.Caller) *queue {
	groups := []string{""}
	if strings.Contains(rule.Queue, "{group}") {
		groups = slices.DeleteFunc(slices.Clone(by.Groups), func(group string) bool {
			return len(rule.Groups) > 0 && !slices.Contains(rule.Groups, group)
		})
	}
	dotless := strings.NewReplacer(".", "_dot_")
	for _, group := range groups {
		name := strings.NewReplacer("{user}", dotless.Replace(by.User), "{group}", dotless.Replace(group)).Replace(rule.Queue)
		if q, err := s.findLeaf(name); err == nil && q.origin != removed {
			return q
		}
	}
	return nil
}

// findLeaf returns the leaf that a name stands for, which may be one to make on demand.
func (s *Scheduler) findLeaf(name string) (*queue, error) {
	found := s.lookUp(name)
	switch {
	case len(found) > 1:
		var paths []string
		for _, q := range found {
			paths = append(paths, q.path)
		}
		return nil, refusal.Invalid.New("ambiguous_queue", "more than one queue is called %s: %s", name, words.Suggest("", paths))
	case len(found) == 1 && !found[0].spec.IsLeaf():
		return nil, refusal.Invalid.New("not_a_leaf_queue", "%s holds queues, not applications: %s",
			found[0].path, words.Suggest("", s.leafPaths(found[0])))
	case len(found) == 1:
		return found[0], nil
	}
	parents, last := []*queue{s.root}, name
	if cut := strings.LastIndex(name, "."); cut >= 0 {
		parents, last = s.lookUp(name[:cut]), name[cut+1:]
	}
	if len(parents) != 1 || parents[0].spec.OnDemand == nil || !config.IsQueueName(last) {
		return nil, s.unknownQueue(name)
	}
	if len(s.queues) >= config.MaxQueues {
		return nil, refusal.Busy.New("too_many_queues", "the cluster has its limit of %d queues: use one that exists", config.MaxQueues)
	}
	return unlistedQueue(parents[0], last), nil
}

// lookUp returns the queue with this path, with or without the root, or else those whose paths end in it.
func (s *Scheduler) lookUp(name string) (found []*queue) {
	if q := s.queues[config.RootQueue+"."+strings.TrimPrefix(name, config.RootQueue+".")]; q != nil && q.origin != removed {
		return []*queue{q}
	}
	var draining []*queue
	suffix := "." + name
	for q := range s.root.all {
		switch {
		case q.path != name && !strings.HasSuffix(q.path, suffix):
		case q.origin == removed:
			draining = append(draining, q)
		default:
			found = append(found, q)
		}
	}
	if len(found) == 0 {
		return draining
	}
	return found
}

func (s *Scheduler) unknownQueue(name string) error {
	// Offer each queue in as many parts as were typed.
	parts, known := strings.Count(name, ".")+1, s.leafPaths(s.root)
	for i, path := range known {
		names := strings.Split(path, ".")
		known[i] = strings.Join(names[max(0, len(names)-parts):], ".")
	}
	return refusal.Invalid.New("unknown_queue", "there is no queue %.100q: %s", name, words.Suggest(name, known))
}

func (s *Scheduler) leafPaths(under *queue) (paths []string) {
	for q := range under.all {
		if q.takesApps() && q.origin == configured {
			paths = append(paths, q.path)
		}
	}
	return paths
}
