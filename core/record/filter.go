package record

import (
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/ids"
)

// Heading is the part of an application that it can be found by. A Store reads it far quicker than the whole.
type Heading struct {
	ID                              ids.App
	Name, Type, User, Queue         string
	Tags                            []string
	State                           AppState
	FinalStatus                     FinalStatus
	SubmittedAt, StartedAt, EndedAt Time
	Settled                         bool
}

// Heading returns the application's heading.
func (a *App) Heading() Heading {
	return Heading{a.ID, a.Name, a.Type, a.User, a.Queue, a.Tags, a.State, a.FinalStatus, a.SubmittedAt, a.StartedAt, a.EndedAt, a.Settled}
}

// InQueue reports whether the application is in a queue or below it. The queue is given by path or short name.
func (h Heading) InQueue(queue string) bool { return strings.Contains("."+h.Queue+".", "."+queue+".") }

// AppFilter picks applications. The zero value picks all.
type AppFilter struct {
	Unsettled bool    // with this, history is not read at all
	NewerThan ids.App // nor is it from this application back
	Match     func(Heading) bool
}

// Admits reports whether the filter picks an application.
func (f AppFilter) Admits(h Heading) bool {
	return (!f.Unsettled || !h.Settled) && h.ID.Compare(f.NewerThan) > 0 && (f.Match == nil || f.Match(h))
}

// ContainerFilter picks containers. The zero value picks all.
// A Store passes quickly over history that any field but Match rules out.
type ContainerFilter struct {
	Uncompleted bool
	Failed      bool  // by its own command
	Tasks       []int // any of these
	Match       func(*Container) bool
}

// Admits reports whether the filter picks a container.
func (f ContainerFilter) Admits(c *Container) bool {
	return (!f.Uncompleted || c.State != ContainerCompleted) &&
		(!f.Failed || c.Exit.Reason.IsFailure()) &&
		(f.Tasks == nil || c.Task != nil && slices.Contains(f.Tasks, *c.Task)) &&
		(f.Match == nil || f.Match(c))
}
