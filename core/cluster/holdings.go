package cluster

import (
	"github.com/bobbin-cluster/bobbin/core/cluster/footprint"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/words"
)

// holdings is what one user's live applications take of the server's memory, which limits.memoryPerUser bounds.
// Nothing of it is stored: a load counts it again.
type holdings struct {
	apps int
	// In bytes, by what frees them.
	kept   int64 // the end of an application: submissions, asks, attempts and lists of nodes
	starts int64 // a node's word: the launches of containers that are starting
	events int64 // a master's ack
}

func (h *holdings) bytes() int64 { return h.kept + h.starts + h.events }

func (s *State) holdingsOf(user string) *holdings {
	if h := s.holdings[user]; h != nil {
		return h
	}
	return &holdings{}
}

func (s *State) memoryPerUser() int64 { return s.config.Limits.MemoryPerUser.Bytes() }

// keep charges the application's owner until it settles.
func (a *app) keep(bytes int64) {
	a.keptBytes += bytes
	a.owner.kept += bytes
}

func (c *container) setLaunch(l *record.Launch) {
	c.app().owner.starts += footprint.Launch(l) - footprint.Launch(c.Launch)
	c.Launch = l
}

// checkRoomForSubmission leaves a quarter of the limit for the asks of the applications that it has let in.
func (s *State) checkRoomForSubmission(user string, bytes int64) error {
	if total := s.holdingsOf(user).kept + bytes; total > s.memoryPerUser()/4*3 {
		return s.overMemoryLimit(user, total, ", of which submissions can use three quarters")
	}
	return nil
}

// checkRoomForCall refuses an allocate call that would take the application's owner past the limit.
// A call that adds nothing always passes, so that a master can confirm, release and finish.
func (s *State) checkRoomForCall(a *app, req protocol.AllocateRequest) error {
	h, limit, added := a.owner, s.memoryPerUser(), s.addedBy(a, req)
	switch {
	case len(req.Resizes) > 0 && a.throttled:
		return s.overMemoryLimit(a.User, h.bytes(), ", and this master has events to confirm with `ack`")
	case added <= 0:
		return nil
	case h.kept+added > limit:
		return s.overMemoryLimit(a.User, h.kept+added, "")
	case h.kept+h.starts+added > limit:
		return refusal.Busy.New("starts_pending",
			"the containers of %s that are still starting fill limits.memoryPerUser: send this again when some have started", a.User)
	default:
		return nil
	}
}

// addedBy returns by how many bytes a call would raise its application's footprint.
func (s *State) addedBy(a *app, req protocol.AllocateRequest) (bytes int64) {
	for _, wish := range req.Asks {
		if a.asksByID[wish.ID] == nil {
			bytes += footprint.Ask(new(wish.Record(wish.Request)))
		}
	}
	for i := range req.Starts {
		if c := s.liveContainer(req.Starts[i].Container); c != nil && c.State == record.ContainerAllocated {
			bytes += footprint.Launch(&req.Starts[i].Launch)
		}
	}
	if req.Blacklist != nil {
		bytes += footprint.Names(*req.Blacklist) - footprint.Names(a.Blacklist)
	}
	if req.Avoid != nil {
		bytes += footprint.Names(*req.Avoid) - footprint.Names(a.Avoid)
	}
	return bytes
}

func (s *State) overMemoryLimit(user string, total int64, detail string) error {
	const mib = 1 << 20
	return refusal.TooLarge.New("memory_limit",
		"the applications of %s would take %s of the server's memory, and limits.memoryPerUser is %s%s: let some end, or ship large inputs as files",
		user, words.Memory((total+mib-1)/mib), words.Memory(int64(s.config.Limits.MemoryPerUser)), detail)
}

// throttle stops or resumes an application's grants. Events cannot be refused, so while its owner
// is over the limit, an application gets nothing new until its master has confirmed those that it has.
func (s *State) throttle(a *app) {
	state := a.attempt().State // a first ask has events before its master registers
	throttled := len(a.feed) > 0 && a.owner.bytes() > s.memoryPerUser() && (state == record.AttemptLaunched || state == record.AttemptRunning)
	if throttled == a.throttled {
		return
	}
	a.throttled = throttled
	for _, k := range a.waitingAsks.Values() {
		s.reschedule(k)
	}
}
