package handlers

import (
	"context"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/engine"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/handlers/auth"
)

// ListContainers lists an application's containers, oldest first.
func (s *Server) ListContainers(ctx context.Context, req ListContainersRequestObject) (ListContainersResponseObject, error) {
	app, err := ids.ParseApp(req.ID)
	if err != nil {
		return nil, err
	}
	after, err := pageStart(req.Params.Page, parseSeqMark)
	if err != nil {
		return nil, err
	}
	_, private, err := s.visibleApp(ctx, app)
	if err != nil {
		return nil, err
	}
	size := pageSize(req.Params.Limit)
	containers, err := s.Engine.History().Containers(app, after, size+1, containerFilter(req.Params))
	return ListContainers200JSONResponse(containerPage(containers, size, private)), err
}

// ListNodeContainers lists the containers that hold room on a node, oldest first. They are anyone's, so it shows nothing private.
func (s *Server) ListNodeContainers(ctx context.Context, req ListNodeContainersRequestObject) (ListNodeContainersResponseObject, error) {
	after, err := pageStart(req.Params.Page, parseSeqMark)
	if err != nil {
		return nil, err
	}
	size := pageSize(req.Params.Limit)
	containers, err := engine.Call(ctx, s.Engine, func(state *cluster.State) ([]record.Container, error) {
		return state.NodeContainers(req.ID, after, size+1)
	})
	return ListNodeContainers200JSONResponse(containerPage(containers, size, false)), err
}

func containerPage(containers []record.Container, size int, private bool) api.ContainerList {
	containers, next := cutPage(containers, size, func(c record.Container) string { return seqMark(c.ID.Seq) })
	return api.ContainerList{Containers: all(containers, containerWriter(private)), NextPage: next}
}

func containerFilter(p api.ListContainersParams) record.ContainerFilter {
	filter := record.ContainerFilter{Task: p.Task, Failed: api.OrZero(p.Failed)}
	if state := record.ContainerState(api.OrZero(p.State)); state != "" {
		filter.Uncompleted = state != record.ContainerCompleted
		filter.Match = func(c *record.Container) bool { return c.State == state }
	}
	return filter
}

// GetContainer reads a container.
func (s *Server) GetContainer(ctx context.Context, req GetContainerRequestObject) (GetContainerResponseObject, error) {
	id, err := ids.ParseContainer(req.ID)
	if err != nil {
		return nil, err
	}
	_, private, err := s.visibleApp(ctx, id.App())
	if err != nil {
		return nil, err
	}
	container, err := s.Engine.History().Container(id)
	return GetContainer200JSONResponse{ContainerReplyJSONResponse(containerWriter(private)(container))}, err
}

// StartContainer starts one granted container.
func (s *Server) StartContainer(ctx context.Context, req StartContainerRequestObject) (StartContainerResponseObject, error) {
	launch := launchFromWire(req.Body.Launch)
	reply, err := s.commandContainer(ctx, req.ID, func(state *cluster.State, attempt ids.Attempt, id ids.Container) error {
		return state.StartContainer(attempt, cluster.Start{Container: id, Launch: launch, Task: req.Body.Task})
	})
	return StartContainer200JSONResponse{reply}, err
}

// StopContainer stops one container.
func (s *Server) StopContainer(ctx context.Context, req StopContainerRequestObject) (StopContainerResponseObject, error) {
	reply, err := s.commandContainer(ctx, req.ID, (*cluster.State).StopContainer)
	return StopContainer200JSONResponse{reply}, err
}

func (s *Server) commandContainer(
	ctx context.Context, text api.ContainerID, command func(*cluster.State, ids.Attempt, ids.Container) error,
) (none ContainerReplyJSONResponse, err error) {
	id, err := ids.ParseContainer(text)
	if err != nil {
		return none, err
	}
	attempt := auth.From(ctx).Attempt
	if err := s.Engine.Do(ctx, func(state *cluster.State) error { return command(state, attempt, id) }); err != nil {
		return none, err
	}
	container, err := s.Engine.History().Container(id)
	return ContainerReplyJSONResponse(containerToWire(container)), err
}

// PreemptContainer takes a container away at once.
func (s *Server) PreemptContainer(ctx context.Context, req PreemptContainerRequestObject) (PreemptContainerResponseObject, error) {
	id, err := ids.ParseContainer(req.ID)
	if err != nil {
		return nil, err
	}
	by := auth.From(ctx).Caller()
	return PreemptContainer204Response{}, s.Engine.Do(ctx, func(state *cluster.State) error { return state.Preempt(by, id) })
}
