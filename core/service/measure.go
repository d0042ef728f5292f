package service

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/engine"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
)

// measureWait is how long a reader waits for nodes.
const measureWait = 2 * time.Second

// MeasureContainer returns a container's memory and CPU over time, or nil if nothing is known.
func (s *Service) MeasureContainer(ctx context.Context, by *Caller, id ids.Container) (*record.Measurements, error) {
	if _, err := s.privateApp(ctx, by, "measureContainer", id.App()); err != nil {
		return nil, err
	}
	container, err := s.Engine.History().Container(id)
	if err != nil {
		return nil, err
	}
	measured, err := s.measure(ctx, []record.Container{container})
	return measured[id], err
}

// MeasureListed is MeasureContainer for a page from [Service.ListContainers]. It shows nothing of another's application.
func (s *Service) MeasureListed(
	ctx context.Context, by *Caller, id ids.App, listed []record.Container,
) (map[ids.Container]*record.Measurements, error) {
	app, err := s.visibleApp(ctx, by, "listContainers", id)
	if err != nil || !by.person().Sees(&app) {
		return nil, err
	}
	return s.measure(ctx, listed)
}

// measure takes what history has of the containers that have ended, and asks the nodes of those that run.
func (s *Service) measure(ctx context.Context, containers []record.Container) (map[ids.Container]*record.Measurements, error) {
	measured, reports := map[ids.Container]*record.Measurements{}, make(chan protocol.Report, len(containers))
	var running []ids.Container
	for _, c := range containers {
		if c.State != record.ContainerRunning {
			measured[c.ID] = c.Exit.Measurements
			continue
		}
		running = append(running, c.ID)
		defer s.listeners.add(reportOf{c.Node, c.ID}, reports)()
	}
	if len(running) == 0 {
		return measured, nil
	}
	due, err := engine.Call(ctx, s.Engine, func(state *cluster.State) ([]ids.Container, error) { return state.OrderMeasuring(running), nil })
	for late := time.After(measureWait); len(due) > 0; {
		select {
		case report := <-reports:
			measured[report.ID] = report.Exit.Measurements
			due = slices.DeleteFunc(due, func(id ids.Container) bool { return id == report.ID })
		case <-late:
			return measured, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return measured, err
}

// reportOf names a container, and the only node whose word on it counts.
type reportOf struct {
	node      string
	container ids.Container
}

// listeners are the readers who wait for nodes' reports.
type listeners struct {
	mu      sync.Mutex
	waiting map[reportOf][]chan<- protocol.Report
}

// add has the next such report sent to a channel, which must have room for it.
func (l *listeners) add(of reportOf, reports chan<- protocol.Report) (remove func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting == nil {
		l.waiting = map[reportOf][]chan<- protocol.Report{}
	}
	l.waiting[of] = append(l.waiting[of], reports)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.waiting[of] = slices.DeleteFunc(l.waiting[of], func(other chan<- protocol.Report) bool { return other == reports })
		if len(l.waiting[of]) == 0 {
			delete(l.waiting, of)
		}
	}
}

func (l *listeners) tell(node string, reports []protocol.Report) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := 0; i < len(reports) && len(l.waiting) > 0; i++ {
		of := reportOf{node, reports[i].ID}
		for _, listener := range l.waiting[of] {
			listener <- reports[i]
		}
		delete(l.waiting, of)
	}
}
