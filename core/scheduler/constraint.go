package scheduler

import (
	"math"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// tagCount counts the containers that carry one tag, in one application or in all.
type tagCount struct {
	total          int
	onNode         map[*Node]int
	inRack         map[*rack]int
	onRise, onFall waitlist
	all            *tagCount // the count over all applications, in one application's
	apps           int       // that know the tag, in the count over all
}

func newTagCount(all *tagCount) *tagCount {
	return &tagCount{onNode: map[*Node]int{}, inRack: map[*rack]int{}, all: all}
}

func (s *Scheduler) tagOf(a *App, name string) *tagCount {
	if a.tags[name] == nil {
		if s.tags[name] == nil {
			s.tags[name] = newTagCount(nil)
		}
		if a.tags == nil {
			a.tags = map[string]*tagCount{}
		}
		s.tags[name].apps++
		a.tags[name] = newTagCount(s.tags[name])
	}
	return a.tags[name]
}

func (s *Scheduler) dropTags(a *App) {
	for name, tag := range a.tags {
		tag.all.apps--
		if tag.all.apps == 0 {
			delete(s.tags, name)
		}
	}
}

// countTags counts n more of the class's containers on a node.
func (c *class) countTags(node *Node, n int) {
	for _, tag := range c.tags {
		for ; tag != nil; tag = tag.all {
			tag.total += n
			addTo(tag.onNode, node, n)
			addTo(tag.inRack, node.rack, n)
		}
	}
}

func addTo[K comparable](counts map[K]int, key K, n int) {
	if n > 0 {
		counts[key] += n
	} else if left := counts[key] + n; left > 0 {
		counts[key] = left
	} else {
		delete(counts, key)
	}
}

// rule is a constraint, ready to be tested: a list of parts, an attribute, or the count of one tag.
type rule struct {
	parts     []*rule
	anyPart   bool
	attribute *record.AttributeRule

	tag, except *tagCount // counts tag's containers that are not except's
	perRack     bool
	min, max    int  // of those that are already there
	founds      bool // the class carries the tag, so its first container may go where there is none
}

func (s *Scheduler) compileRules(c *class) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(c.placement.Tags))) {
		c.tags = append(c.tags, s.tagOf(c.app, name))
	}
	if c.placement.Constraint != nil {
		c.rule = s.compile(c, c.placement.Constraint)
	}
}

func (s *Scheduler) compile(c *class, k *record.Constraint) *rule {
	switch {
	case k.Attribute != nil:
		return &rule{attribute: k.Attribute}
	case k.Affinity != nil:
		return s.compileTags(c, k.Affinity, 1, nil)
	case k.AntiAffinity != nil:
		r := s.compileTags(c, k.AntiAffinity, 0, nil)
		for _, part := range r.parts {
			part.max = 0
		}
		return r
	case k.Cardinality != nil:
		return s.compileTags(c, k.Cardinality, k.Cardinality.Min, k.Cardinality.Max)
	}
	r := &rule{anyPart: len(k.Or) > 0}
	for _, part := range slices.Concat(k.And, k.Or) {
		r.parts = append(r.parts, s.compile(c, &part))
	}
	return r
}

// compileTags makes a rule for each tag. most includes the new container, if that counts.
func (s *Scheduler) compileTags(c *class, t *record.TagRule, least int, most *int) *rule {
	r := new(rule)
	for _, name := range t.Tags {
		own := s.tagOf(c.app, name)
		counts := t.Namespace != record.OtherApps && slices.Contains(c.tags, own)
		part := &rule{tag: own, perRack: t.Scope == record.RackScope, min: least, max: math.MaxInt, founds: counts && least == 1}
		switch t.Namespace {
		case record.AllApps:
			part.tag = own.all
		case record.OtherApps:
			part.tag, part.except = own.all, own
		}
		if most != nil {
			part.max = *most
			if counts {
				part.max--
			}
		}
		r.parts = append(r.parts, part)
	}
	return r
}

func (r *rule) holdsOn(n *Node) bool {
	switch {
	case r.tag != nil:
		count := r.tag.around(n, r.perRack) - r.except.around(n, r.perRack)
		return count <= r.max && (count >= r.min || r.founds && r.tag.total == 0)
	case r.attribute != nil:
		return attributeHolds(r.attribute, n)
	}
	for _, part := range r.parts {
		if part.holdsOn(n) == r.anyPart {
			return r.anyPart
		}
	}
	return !r.anyPart
}

func (t *tagCount) around(n *Node, perRack bool) int {
	switch {
	case t == nil:
		return 0
	case perRack:
		return t.inRack[n.rack]
	}
	return t.onNode[n]
}

func attributeHolds(a *record.AttributeRule, n *Node) bool {
	value, has := n.attributes[a.Name]
	if len(a.In) == 0 && len(a.NotIn) > 0 {
		return !has || !slices.Contains(a.NotIn, value)
	}
	return has && (len(a.In) == 0 || slices.Contains(a.In, value)) && !slices.Contains(a.NotIn, value)
}

// attributesAllow tests the part of a constraint that no container's coming or going can change.
func attributesAllow(k *record.Constraint, n *Node) bool {
	switch {
	case k == nil:
		return true
	case k.Attribute != nil:
		return attributeHolds(k.Attribute, n)
	case len(k.Or) > 0:
		return slices.ContainsFunc(k.Or, func(part record.Constraint) bool { return attributesAllow(&part, n) })
	}
	return !slices.ContainsFunc(k.And, func(part record.Constraint) bool { return !attributesAllow(&part, n) })
}

// needs reports whether the rule seeks the company of another class's containers.
func (r *rule) needs(other *class) bool {
	if r == nil {
		return false
	}
	return r.min > 0 && slices.ContainsFunc(other.tags, func(tag *tagCount) bool { return tag.all == r.tag }) ||
		slices.ContainsFunc(r.parts, func(part *rule) bool { return part.needs(other) })
}

// watch has the class woken when a count changes in a way that could satisfy the rule.
// A fall on one node needs no watching, because it frees room there.
func (r *rule) watch(c *class) {
	if r == nil {
		return
	}
	if r.tag != nil && r.min > 0 {
		r.tag.onRise.add(c)
	}
	if r.tag != nil && (r.perRack || r.founds) {
		r.tag.onFall.add(c)
	}
	for _, part := range r.parts {
		part.watch(c)
	}
}

func (r *rule) hasTags() bool {
	return r != nil && (r.tag != nil || slices.ContainsFunc(r.parts, (*rule).hasTags))
}
