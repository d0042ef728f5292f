package cluster_test

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/engine"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/persistence/boltstore"
)

const nodeSecret = "a secret of the agent's own"

var (
	analyst = record.Caller{User: "analyst"}
	admin   = record.Caller{User: "operator", Admin: true}
	joining = protocol.Claim{Secret: nodeSecret, JoinToken: "join"}
	command = &record.Launch{Command: []string{"true"}}
)

func slots(n int64) resource.Amounts {
	return resource.Amounts{MemoryMiB: 1024 * n, MilliCores: resource.Unit * n}
}

func wish(id string, count int, launch *record.Launch) protocol.Ask {
	return protocol.Ask{ID: id, Count: count, Request: record.Request{Resources: slots(1)}, Launch: launch}
}

func managed() record.Submission {
	master := record.Master{Request: record.Request{Resources: resource.Amounts{MemoryMiB: 64}}, Launch: *command}
	return record.Submission{Name: "managed", Master: &master}
}

func requireRefusal(t *testing.T, code string, err error) {
	t.Helper()
	refused, ok := errors.AsType[*refusal.Error](err)
	require.True(t, ok, "want the refusal %s, got %v", code, err)
	require.Equal(t, code, refused.Code, refused.Detail)
}

// A world drives the state as the engine does, on a real store and a clock of its own.
type world struct {
	*cluster.State
	t     *testing.T
	store engine.Store
	now   record.Time
}

func newWorld(t *testing.T) *world {
	t.Helper()
	store, err := boltstore.Open(filepath.Join(t.TempDir(), "bobbin.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	w := &world{t: t, store: store, now: 1_767_225_600_000}
	w.restart()
	return w
}

// restart drops whatever is not saved.
func (w *world) restart() {
	w.t.Helper()
	saved, err := w.store.Load()
	require.NoError(w.t, err)
	w.State, err = cluster.Load(saved, w.now)
	require.NoError(w.t, err)
	w.commit()
}

func (w *world) commit() *record.Batch {
	w.t.Helper()
	w.Schedule()
	batch := w.TakeChanges()
	require.NoError(w.t, w.store.Save(batch))
	require.NoError(w.t, w.Check())
	return batch
}

func (w *world) pass(d time.Duration) {
	w.now = w.now.Add(d)
	w.Advance(w.now)
	w.commit()
}

func (w *world) configure(text string) {
	require.NoError(w.t, w.Configure(admin, text))
	w.commit()
}

func (w *world) submit(sub record.Submission) ids.App {
	w.t.Helper()
	submitted, err := w.Submit(analyst, cluster.SubmitRequest{Submission: sub})
	require.NoError(w.t, err)
	w.commit()
	return submitted.ID
}

func (w *world) saved(id ids.App) record.App {
	w.t.Helper()
	app, err := w.store.App(id)
	require.NoError(w.t, err)
	return app
}

type master struct {
	w    *world
	id   ids.Attempt
	poll protocol.Poll
}

func (w *world) unmanaged() *master {
	m, _ := w.register(ids.Attempt{App: w.submit(record.Submission{Name: "unmanaged"}), Number: 1})
	return m
}

func (w *world) register(id ids.Attempt) (*master, protocol.Registration) {
	w.t.Helper()
	registration, err := w.RegisterMaster(id, "")
	require.NoError(w.t, err)
	w.commit()
	return &master{w: w, id: id}, registration
}

// send applies a call, and makes no reply.
func (m *master) send(req protocol.AllocateRequest) protocol.AllocateRequest {
	m.w.t.Helper()
	m.poll.Seq++
	req.Poll = m.poll
	_, err := m.w.Allocate(m.id, req)
	require.NoError(m.w.t, err)
	m.w.commit()
	return req
}

// peek makes a call whose reply the next call will not confirm.
func (m *master) peek(req protocol.AllocateRequest) protocol.AllocateReply {
	m.w.t.Helper()
	return m.w.AllocateReply(m.id, m.send(req))
}

func (m *master) call(req protocol.AllocateRequest) protocol.AllocateReply {
	m.w.t.Helper()
	reply := m.peek(req)
	m.poll.Ack = reply.Cursor
	return reply
}

func (m *master) ask(wishes ...protocol.Ask) protocol.AllocateReply {
	m.w.t.Helper()
	return m.call(protocol.AllocateRequest{Asks: wishes})
}

type agent struct {
	w    *world
	who  protocol.NodeSession
	poll protocol.Poll
}

func (w *world) join(name string, size int64) *agent {
	w.t.Helper()
	registered, err := w.RegisterNode(record.Machine{Name: name, Resources: slots(size)}, joining)
	require.NoError(w.t, err)
	w.commit()
	return &agent{w: w, who: registered.NodeSession, poll: protocol.Poll{Ack: registered.Cursor}}
}

// peek makes a call whose reply the next call will not confirm.
func (a *agent) peek(beat protocol.Heartbeat) protocol.HeartbeatReply {
	a.w.t.Helper()
	a.poll.Seq++
	beat.Poll = a.poll
	_, err := a.w.Heartbeat(a.who, beat)
	require.NoError(a.w.t, err)
	a.w.commit()
	reply, err := a.w.HeartbeatReply(a.who)
	require.NoError(a.w.t, err)
	return reply
}

func (a *agent) call(beat protocol.Heartbeat) protocol.HeartbeatReply {
	a.w.t.Helper()
	reply := a.peek(beat)
	a.poll.Ack = reply.Cursor
	return reply
}

func (a *agent) report(reports ...protocol.Report) protocol.HeartbeatReply {
	a.w.t.Helper()
	return a.call(protocol.Heartbeat{Reports: reports})
}

// next returns the one container that the node is told to start.
func (a *agent) next() ids.Container {
	a.w.t.Helper()
	start := a.report().Start
	require.Len(a.w.t, start, 1)
	return start[0].ID
}

func running(id ids.Container) protocol.Report { return protocol.Report{ID: id} }

func exited(id ids.Container, code int) protocol.Report {
	return protocol.Report{ID: id, Completed: true, Cause: protocol.CauseExited, Exit: record.Exit{Code: code}}
}

func stopped(id ids.Container) protocol.Report {
	return protocol.Report{ID: id, Completed: true, Cause: protocol.CauseStopped}
}

func requireCompletion(t *testing.T, reply protocol.AllocateReply, reason record.Reason, code int) {
	t.Helper()
	require.Len(t, reply.Completed, 1)
	require.Equal(t, reason, reply.Completed[0].Exit.Reason)
	require.Equal(t, code, reply.Completed[0].Exit.Code)
}
