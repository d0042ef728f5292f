// Package footprint estimates how many bytes of the server's memory the things take that a user can make it keep.
package footprint

import (
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
)

// About what each thing takes of the server's memory besides its text, the scheduler's part included.
const (
	appBytes        = 4096
	attemptBytes    = 192
	askBytes        = 1536
	constraintBytes = 256
	itemBytes       = 80 // in a map, or in a list of records
	textBytes       = 24 // in a list of strings
)

// Event is for one that a master has yet to confirm. A container's three events pay for the container, which they keep.
const Event = 192

// Submission includes its application.
func Submission(sub *record.Submission) int64 {
	size := appBytes + Names(sub.Tags, sub.Exclude) + int64(len(sub.Name)+len(sub.Type)+len(sub.Queue)+itemBytes*len(sub.Earlier()))
	if master := sub.Master; master != nil {
		size += placement(&master.Request.Placement) + Launch(&master.Launch)
	}
	if wish, found := protocol.FirstAsk(sub); found {
		size += Ask(new(wish.Record(wish.Request)))
	}
	return size
}

// App is for the parts of an application's record that grow after its submission.
func App(a *record.App) int64 {
	size := Names(a.Blacklist, a.Avoid)
	for i := range a.Attempts {
		size += Attempt(&a.Attempts[i])
	}
	return size
}

// Attempt is for one entry of an application's record.
func Attempt(attempt *record.Attempt) int64 {
	return attemptBytes + int64(len(attempt.Diagnostics))
}

// Ask includes its launch.
func Ask(k *record.Ask) int64 {
	return askBytes + int64(len(k.ID)+textBytes*len(k.Tasks)) +
		placement(&k.Request.Placement) + placement(&k.Stated.Placement) + Launch(k.Launch)
}

func placement(p *record.Placement) int64 {
	return Names(p.Nodes, p.Racks, p.Tags, p.Features) + constraint(p.Constraint)
}

func constraint(c *record.Constraint) int64 {
	if c == nil {
		return 0
	}
	size := int64(constraintBytes)
	for _, parts := range [...][]record.Constraint{c.And, c.Or} {
		for i := range parts {
			size += constraint(&parts[i])
		}
	}
	for _, rule := range [...]*record.TagRule{c.Affinity, c.AntiAffinity, c.Cardinality} {
		if rule != nil {
			size += Names(rule.Tags)
		}
	}
	if rule := c.Attribute; rule != nil {
		size += int64(len(rule.Name)) + Names(rule.In, rule.NotIn)
	}
	return size
}

// Launch takes nil for none.
func Launch(l *record.Launch) int64 {
	if l == nil {
		return 0
	}
	size := protocol.LaunchBytes(l) + textBytes*(len(l.Command)+len(l.Collect)) + itemBytes*(1+len(l.Env)+len(l.Files))
	if image := l.Image; image != nil {
		size += textBytes*len(image.Layers) + itemBytes*(1+len(image.Env)+len(image.Mounts))
	}
	for name := range l.Rlimits {
		size += itemBytes + len(name)
	}
	return int64(size) + Names(l.Features)
}

// Names is for lists of names, which the scheduler may also index.
func Names(lists ...[]string) (size int64) {
	for _, names := range lists {
		for _, name := range names {
			size += int64(itemBytes + len(name))
		}
	}
	return size
}
