package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/oci"
	"github.com/bobbin-cluster/bobbin/clients/agent/quota"
	"github.com/bobbin-cluster/bobbin/clients/agent/spawn"
	"github.com/bobbin-cluster/bobbin/clients/agent/spool"
	"github.com/bobbin-cluster/bobbin/clients/api"
)

const wentDown = "the node's supervisor, or the node itself, went down while it ran"

// supervisor works in the node's data directory.
type supervisor struct {
	host              contain.Host
	runtime           Runtime
	spool             *spool.Spool
	cores             corePool
	whyNot, whyShared string
	ending            context.Context // ends as soon as the supervisor has had a signal
	lasts             context.Context // ends to kill every container
	abort             context.CancelFunc
	occupied          sync.WaitGroup // counts the containers that may have processes
	news              chan struct{}
	sessions          sessions

	mu       sync.Mutex
	journal  *journal
	crashed  bool
	disk     *quota.Policy // nil leaves the disk unguarded
	live     map[string]*container
	statuses map[string]Status // of all that are not forgotten
	changed  map[string]bool   // since the agent last heard
}

func newSupervisor(ending context.Context, options Options) (*supervisor, error) {
	s := &supervisor{
		spool: spool.New("."), cores: corePool{free: spawn.Cores()}, ending: ending, news: make(chan struct{}, 1),
		live: map[string]*container{}, statuses: map[string]Status{}, changed: map[string]bool{},
	}
	s.lasts, s.abort = context.WithCancel(context.Background())
	boot, err := BootID()
	if err != nil {
		return nil, err
	}
	if err := s.sweep(boot); err != nil {
		return nil, fmt.Errorf("clean up after the last supervisor: %w", err)
	}
	if s.host, err = contain.New(!options.NoCgroups); err != nil {
		s.whyNot = err.Error()
	}
	s.journal.boot, s.journal.cgroups = boot, s.host.Cgroups()
	if err := s.journal.rewrite(); err != nil {
		slog.Error("cannot write the journal, so nothing will start until it can be written", "error", err)
	}
	spawner, err := spawn.New()
	if err != nil {
		return nil, errors.Join(err, s.host.Close())
	}
	if s.runtime, err = oci.NewRuntime(spawner, bundlesDir); err != nil {
		return nil, errors.Join(err, s.host.Close())
	}
	if spawner.WhyShared != nil {
		s.whyShared = spawner.WhyShared.Error()
	}
	s.inherit()
	go s.guardDisk()
	return s, nil
}

// sweep kills what a dead supervisor left running.
func (s *supervisor) sweep(boot string) (err error) {
	if s.journal, err = readJournal(); s.journal == nil {
		s.journal = &journal{records: map[string]record{}}
		return err
	}
	s.crashed = s.journal.boot != boot
	var markers []string
	for _, r := range s.journal.records {
		if !r.Status.Completed() {
			markers = append(markers, marker(r.Status.OwnDir))
		}
	}
	return contain.Sweep(s.journal.cgroups, markers)
}

// inherit sees a dead supervisor's containers to their end. Output that it had not sent becomes a gap.
func (s *supervisor) inherit() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, r := range s.journal.records {
		if !r.Status.Completed() {
			r.Status.fail(api.ContainerReportCauseLOST, wentDown)
		}
		unfinished := r.Status
		unfinished.Report = api.ContainerReport{ID: id, State: api.ContainerReportStateRUNNING}
		s.statuses[id] = unfinished
		streams := s.openStreams(id, false)
		for i, stream := range streams {
			stream.Skip(r.Written[i])
		}
		go s.finish(r, streams)
	}
}

func (s *supervisor) hello() Hello {
	s.mu.Lock()
	defer s.mu.Unlock()
	hello := Hello{Version: Version, Containment: s.host.Kind(), WhyNot: s.whyNot, WhyShared: s.whyShared, Cursor: s.journal.cursor, Crashed: s.crashed}
	hello.Containers = slices.Collect(maps.Values(s.statuses))
	clear(s.changed)
	return hello
}

func (s *supervisor) handle(request Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disk = cmp.Or(request.Disk, s.disk)
	s.start(request)
	for _, resize := range request.Resize {
		if c := s.live[resize.ID]; c != nil {
			select {
			case <-c.resized: // an earlier size that is not yet in force
			default:
			}
			c.resized <- resize.Limits
		}
	}
	s.moveDeadlines(request.Deadlines)
	for _, id := range request.Measure {
		if status, known := s.statuses[id]; known {
			s.setStatus(status)
		}
	}
	for _, id := range request.Stop {
		s.spool.Stop(id) // even one whose processes are gone may wait for the server
		if c := s.live[id]; c != nil {
			c.stop()
		}
	}
	for _, stream := range request.Revoked {
		s.sessions.revoke(stream)
	}
}

// start records the request in one write, and only then lets anything run.
func (s *supervisor) start(request Request) {
	change := entry{Cursor: request.Cursor, Forget: request.Forget}
	var admitted []*container
	for _, task := range request.Start {
		if _, known := s.statuses[task.ID]; !known {
			c := s.admit(task)
			admitted, change.Put = append(admitted, c), append(change.Put, record{Status: c.status})
		}
	}
	for _, id := range request.Forget {
		delete(s.statuses, id)
		delete(s.changed, id)
	}
	if len(change.Put)+len(change.Forget) == 0 && change.Cursor == 0 {
		return
	}
	s.crashed = s.crashed && change.Cursor == 0
	err := s.journal.append(change)
	for _, c := range admitted {
		if err != nil {
			c.status.fail(api.ContainerReportCauseDISKSFAILED, "the node cannot record its start: "+err.Error())
			s.setStatus(c.status)
			continue
		}
		s.live[c.ID] = c
		s.occupied.Add(1)
		go func() { s.finish(c.run(), c.streams) }()
	}
}

func (s *supervisor) admit(task Task) *container {
	c := &container{
		Task: task, node: s, resized: make(chan contain.Limits, 1), evicted: make(chan string, 1),
		errands: make(chan func()), rescheduled: make(chan struct{}, 1),
		emptied: sync.OnceFunc(s.occupied.Done), streams: s.openStreams(task.ID, task.Attached),
		status: Status{
			Report:  api.ContainerReport{ID: task.ID, State: api.ContainerReportStateRUNNING},
			Account: task.Command.Account, Collect: task.Collect, OwnDir: task.Command.OwnDir,
		},
	}
	c.wanted, c.stop = context.WithCancel(context.Background())
	c.watched, c.stopWatching = context.WithCancel(context.Background())
	s.statuses[task.ID] = c.status
	return c
}

func (s *supervisor) openStreams(id string, attached bool) [2]*spool.Stream {
	return [2]*spool.Stream{s.spool.Open(id, streamNames[0], attached), s.spool.Open(id, streamNames[1], attached)}
}

// finish records an end at once, and tells of it when the server has the output.
func (s *supervisor) finish(ended record, streams [2]*spool.Stream) {
	s.mu.Lock()
	delete(s.live, ended.Status.Report.ID)
	if s.journal != nil {
		if err := s.journal.append(entry{Put: []record{ended}}); err != nil {
			slog.Error("cannot record a container's end", "container", ended.Status.Report.ID, "error", err)
		}
	}
	s.mu.Unlock()
	for _, stream := range streams {
		stream.Drain()
	}
	ended.Status.Report.StdoutBytes, ended.Status.Report.StderrBytes = ended.Written[0], ended.Written[1]
	s.announce(ended.Status)
}

func (s *supervisor) announce(status Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setStatus(status)
}

func (s *supervisor) setStatus(status Status) {
	s.statuses[status.Report.ID], s.changed[status.Report.ID] = status, true
	notify(s.news)
}

func (s *supervisor) takeChanges() []Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes := make([]Status, 0, len(s.changed))
	for id := range s.changed {
		status := s.statuses[id]
		if c := s.live[id]; c != nil {
			status.Report.Measurements = c.meter.soFar()
		}
		changes = append(changes, status)
	}
	clear(s.changed)
	return changes
}

// busy reports whether anything would be lost if the supervisor exited.
func (s *supervisor) busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.live) > 0 || !s.spool.Empty()
}

// hasNews reports whether a later agent needs the journal.
func (s *supervisor) hasNews() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.statuses) > 0 || s.crashed
}

// close kills every container. If the journal is kept, the next supervisor reports them as lost.
func (s *supervisor) close(keepJournal bool) error {
	s.mu.Lock()
	s.journal.close()
	s.journal = nil
	for _, c := range s.live {
		c.stop()
	}
	s.mu.Unlock()
	s.abort()
	s.occupied.Wait()
	err := s.host.Close()
	if !keepJournal {
		_ = os.Remove(JournalFile) // it may have gone with the data directory
	}
	return err
}

func notify(wakeup chan<- struct{}) {
	select {
	case wakeup <- struct{}{}:
	default:
	}
}
