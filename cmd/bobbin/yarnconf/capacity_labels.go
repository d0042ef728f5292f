package yarnconf

import (
	"maps"
	"slices"
	"strings"
)

const maxPartitions = 100

// declarePartitions declares every label that a queue mentions.
func (c *capacityImporter) declarePartitions(q *capacityQueue) {
	listed := c.of(q, labelsKey)
	labels := append(listed.list(), c.of(q, "default-node-label-expression").list()...)
	for _, prefix := range q.prefixes {
		for _, tail := range c.under(prefix + labelsKey + ".") {
			label, _, _ := strings.Cut(tail, ".")
			labels = append(labels, label)
		}
	}
	for _, label := range labels {
		if label == everyone || label == "" {
			continue
		}
		c.out.Partitions[label] = struct{}{}
		if len(c.out.Partitions) > maxPartitions {
			c.fail(listed.key, "there are more than %d labels", maxPartitions)
			return
		}
		c.note("label "+label, "these files do not say which nodes have it, nor whether it is exclusive: start those agents with --partition, "+
			"and state shared: true if it lent idle room")
	}
	for _, child := range q.children {
		c.declarePartitions(child)
	}
}

// accessibleLabels returns the labels that a child may use, which are its parent's unless it states some.
func (c *capacityImporter) accessibleLabels(q *capacityQueue) []string {
	listed := c.of(q, labelsKey)
	if !listed.stated || slices.Contains(listed.list(), everyone) {
		return q.parent.labels
	}
	labels := unique(listed.list())
	for _, label := range labels {
		if !slices.Contains(q.parent.labels, label) {
			c.fail(listed.key, "has the label %.60q, which %s may not use", label, q.parent.path)
		}
	}
	q.Partitions = &map[string]*entitlement{}
	return labels
}

func (c *capacityImporter) defaultPartition(q *capacityQueue) {
	s := c.of(q, "default-node-label-expression")
	if !s.stated {
		return
	}
	q.DefaultPartition = new(s.word())
	if s.word() != "" && !slices.Contains(q.labels, s.word()) {
		c.fail(s.key, "%.60q is not one of the queue's %s", s.word(), labelsKey)
	}
}

// entitleRoot gives the root all of every partition.
func (c *capacityImporter) entitleRoot(root *capacityQueue) {
	root.labels = slices.Sorted(maps.Keys(c.out.Partitions))
	root.claims = map[string]*claim{}
	for _, label := range append([]string{""}, root.labels...) {
		root.claims[label] = &claim{overall: whole(), overallMax: whole()}
		for _, name := range []string{"capacity", "maximum-capacity"} {
			if s := c.of(root, labelled(label, name)); s.stated && strings.TrimSuffix(s.word(), ".0") != "100" {
				c.note(s.key, "is left out: the root has the whole cluster")
			}
		}
	}
}

// labelled returns the name of a setting in a partition.
func labelled(label, name string) string {
	if label == "" {
		return name
	}
	return labelsKey + "." + label + "." + name
}

// entitleChildren works out the claims of the queue's children in every partition.
func (c *capacityImporter) entitleChildren(parent *capacityQueue) {
	for _, q := range parent.children {
		q.labels, q.claims = c.accessibleLabels(q), map[string]*claim{}
	}
	c.divide(parent, "", parent.children)
	for _, q := range parent.children {
		q.Entitlement = q.claims[""].entitlement
	}
	for _, label := range parent.labels {
		allowed := slices.DeleteFunc(slices.Clone(parent.children), func(q *capacityQueue) bool { return !slices.Contains(q.labels, label) })
		c.divide(parent, label, allowed)
		for _, q := range allowed {
			if q.Partitions == nil {
				q.Partitions = &map[string]*entitlement{}
			}
			(*q.Partitions)[label] = overriding(q.claims[label].entitlement, q.Entitlement)
		}
	}
}

// overriding states whatever would otherwise be taken from the queue's usual entitlement.
func overriding(own, usual entitlement) *entitlement {
	if own.Max == nil && usual.Max != nil {
		own.Max = whole()
	}
	if own.Weight == nil && usual.Weight != nil && own.Guarantee == nil {
		own.Weight = new(1.0)
	}
	return &own
}
