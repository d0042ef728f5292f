package config

import (
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/words"
)

const maxRules = 1000

// AnyLeaf ends a path that stands for the leaves that are made on demand.
const AnyLeaf = "*"

// checkRules refuses a rule that could never place anything, since it would be passed over in silence.
func (c *Config) checkRules() error {
	if len(c.Placement) > maxRules {
		return c.Source.Errorf("placement", "has %d rules, and the limit is %d", len(c.Placement), maxRules)
	}
	leaves := c.Root.leaves("", nil)
	for _, r := range c.Placement {
		if err := r.check(leaves); err != nil {
			return err
		}
	}
	return nil
}

func (r Rule) check(leaves []string) error {
	if r.Reject == (r.Queue != "") {
		return r.Source.Errorf("queue", "a rule needs either a queue or reject: true")
	}
	fixed := strings.NewReplacer("{user}", "", "{group}", "").Replace(r.Queue)
	if strings.ContainsAny(fixed, "{}%$") {
		return r.Source.Errorf("queue", "%.60q has an unknown variable: the variables are {user} and {group}", r.Queue)
	}
	path := RootQueue + "." + strings.TrimPrefix(r.Queue, RootQueue+".")
	if r.Reject || slices.Contains(leaves, path) {
		return nil
	}
	found := slices.DeleteFunc(slices.Clone(leaves), func(leaf string) bool { return !MayName(r.Queue, leaf) })
	if len(found) == 0 {
		return r.Source.Errorf("queue", "there is no leaf queue %.60q, and none can be made: %s", r.Queue, words.Suggest(path, leaves))
	}
	found = slices.DeleteFunc(found, func(leaf string) bool { return strings.HasSuffix(leaf, AnyLeaf) })
	if len(found) > 1 && fixed == r.Queue {
		return r.Source.Errorf("queue", "more than one queue is called %s: %s", r.Queue, words.Suggest("", found))
	}
	return nil
}

// MayName reports whether a rule's queue, for some user or group, is a leaf's path or its last parts.
func MayName(queue, leaf string) bool {
	if !strings.Contains(queue, ".") && strings.HasSuffix(leaf, AnyLeaf) {
		queue = RootQueue + "." + queue // a name alone is made only below the root
	}
	for queue != "" {
		i, j := strings.LastIndex(queue, "."), strings.LastIndex(leaf, ".")
		if asked, part := queue[i+1:], leaf[j+1:]; part == "" || asked != part && part != AnyLeaf && !strings.Contains(asked, "{") {
			return false
		}
		queue, leaf = queue[:max(0, i)], leaf[:max(0, j)]
	}
	return true
}

// leaves appends the paths of the leaves in q, with AnyLeaf for those made on demand.
func (q *Queue) leaves(prefix string, paths []string) []string {
	path := prefix + q.Name
	if q.IsLeaf() {
		return append(paths, path)
	}
	if q.OnDemand != nil {
		paths = append(paths, path+"."+AnyLeaf)
	}
	for _, child := range q.Queues {
		paths = child.leaves(path+".", paths)
	}
	return paths
}
