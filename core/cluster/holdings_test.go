package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
)

const oneMiBEach = "limits: {memoryPerUser: 1Mi}"

var bulky = &record.Launch{Command: []string{"echo", strings.Repeat("x", 100<<10)}}

func (m *master) try(req protocol.AllocateRequest) error {
	_, err := m.w.Allocate(m.id, req)
	m.w.commit()
	return err
}

func TestEveryWayToFillTheServersMemoryMeetsOneLimit(t *testing.T) {
	names := make([]string, 400)
	for i := range names {
		names[i] = fmt.Sprintf("%0200d", i)
	}
	for name, add := range map[string]func(w *world, m *master, i int) error{
		"launches": func(_ *world, m *master, i int) error {
			return m.try(protocol.AllocateRequest{Asks: []protocol.Ask{wish(fmt.Sprint(i), 0, bulky)}})
		},
		"placements": func(_ *world, m *master, i int) error {
			ask := wish(fmt.Sprint(i), 0, nil)
			ask.Request.Placement.Nodes = names[:200]
			return m.try(protocol.AllocateRequest{Asks: []protocol.Ask{ask}})
		},
		"blacklists": func(_ *world, m *master, i int) error {
			var list []string
			for range i + 1 {
				list = append(list, names...)
			}
			return m.try(protocol.AllocateRequest{Blacklist: &list})
		},
		"submissions": func(w *world, _ *master, _ int) error {
			sub := managed()
			sub.Master.Launch = *bulky
			_, err := w.Submit(analyst, cluster.SubmitRequest{Submission: sub})
			w.commit()
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.configure(oneMiBEach)
			m, i := w.unmanaged(), 0
			for ; add(w, m, i) == nil; i++ {
				require.Less(t, i, 10, "each takes a tenth of the limit")
			}
			require.GreaterOrEqual(t, i, 7)

			w.restart()
			requireRefusal(t, "memory_limit", add(w, m, i))
			m.ask() // a call that adds nothing
			_, err := w.Submit(admin, cluster.SubmitRequest{Submission: managed()})
			require.NoError(t, err, "another user")
		})
	}
}

func TestAnApplicationThatEndsGivesItsMemoryBack(t *testing.T) {
	w := newWorld(t)
	w.configure(oneMiBEach)
	first, second := w.unmanaged(), w.unmanaged()
	for i := range 9 {
		first.ask(wish(fmt.Sprint(i), 0, bulky))
	}
	more := protocol.AllocateRequest{Asks: []protocol.Ask{wish("a", 0, bulky)}}
	requireRefusal(t, "memory_limit", second.try(more))
	_, err := w.Kill(analyst, first.id.App)
	require.NoError(t, err)
	require.NoError(t, second.try(more))
}

func TestStartsWaitForEarlierOnesToFreeTheirMemory(t *testing.T) {
	w := newWorld(t)
	w.configure(oneMiBEach)
	n, m := w.join("n1", 11), w.unmanaged()
	granted := m.ask(wish("a", 11, nil)).Granted
	start := func(i int) error {
		return m.try(protocol.AllocateRequest{Starts: []protocol.Start{{Container: granted[i].ID, Launch: *bulky}}})
	}
	for i := range 10 {
		require.NoError(t, start(i))
	}
	w.restart()
	requireRefusal(t, "starts_pending", start(10))
	require.NoError(t, start(0), "a repeat")
	n.report(running(granted[0].ID))
	require.NoError(t, start(10))
}

func TestAMasterThatConfirmsNothingIsGrantedNoMore(t *testing.T) {
	w := newWorld(t)
	w.configure(oneMiBEach)
	n, m := w.join("n1", 100), w.unmanaged()
	m.peek(protocol.AllocateRequest{Asks: []protocol.Ask{wish("a", 1_000_000, command)}})
	n.failUntilIdle(n.report().Start, 500)
	m.ask()
	m.ask() // confirms them
	require.Len(t, n.report().Start, 100)
}

// failUntilIdle ends each container with long diagnostics until no more come, which must be before the limit.
func (a *agent) failUntilIdle(orders []protocol.StartOrder, limit int) {
	for ran := 0; len(orders) > 0; {
		var reports []protocol.Report
		for _, order := range orders {
			report := exited(order.ID, 1)
			report.Exit.Diagnostics = strings.Repeat("x", 4000)
			reports = append(reports, report)
		}
		ran += len(orders)
		require.Less(a.w.t, ran, limit)
		orders = a.report(reports...).Start
	}
}
