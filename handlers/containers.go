package handlers

import (
	"cmp"
	"context"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/service"
	"github.com/bobbin-cluster/bobbin/handlers/wire"
)

// ListContainers lists an application's containers, oldest first.
func (s *Server) ListContainers(ctx context.Context, req ListContainersRequestObject) (ListContainersResponseObject, error) {
	app, badID := ids.ParseApp(req.ID)
	after, badPage := pageStart(req.Params.Page, parseSeqMark)
	if err := cmp.Or(badID, badPage); err != nil {
		return nil, err
	}
	size := pageSize(req.Params.Limit)
	containers, err := s.Service.ListContainers(ctx, caller(ctx), app, after, size+1, containerFilter(req.Params))
	page := containerPage(containers, size)
	if err == nil && api.OrZero(req.Params.Measure) {
		var measured map[ids.Container]*record.Measurements
		measured, err = s.Service.MeasureListed(ctx, caller(ctx), app, containers[:len(page.Containers)])
		for i := range page.Containers {
			page.Containers[i].Measurements = optional(measured[containers[i].ID], wire.Measurements)
		}
	}
	return ListContainers200JSONResponse(page), err
}

// ListNodeContainers lists the containers that hold room on a node, oldest first.
func (s *Server) ListNodeContainers(ctx context.Context, req ListNodeContainersRequestObject) (ListNodeContainersResponseObject, error) {
	after, err := pageStart(req.Params.Page, parseSeqMark)
	if err != nil {
		return nil, err
	}
	size := pageSize(req.Params.Limit)
	containers, err := s.Service.ListNodeContainers(ctx, caller(ctx), req.ID, after, size+1)
	return ListNodeContainers200JSONResponse(containerPage(containers, size)), err
}

func containerPage(containers []record.Container, size int) api.ContainerList {
	containers, next := cutPage(containers, size, func(c record.Container) string { return seqMark(c.ID.Seq) })
	return api.ContainerList{Containers: all(containers, wire.Container), NextPage: next}
}

func containerFilter(p api.ListContainersParams) record.ContainerFilter {
	filter := record.ContainerFilter{Tasks: api.OrZero(p.Tasks), Failed: api.OrZero(p.Failed)}
	if p.Task != nil {
		filter.Tasks = append(filter.Tasks, *p.Task)
	}
	if state := record.ContainerState(api.OrZero(p.State)); state != "" {
		filter.Uncompleted = state != record.ContainerCompleted
		filter.Match = func(c *record.Container) bool { return c.State == state }
	}
	return filter
}

// GetContainer reads a container.
func (s *Server) GetContainer(ctx context.Context, req GetContainerRequestObject) (GetContainerResponseObject, error) {
	container, err := byID(ctx, ids.ParseContainer, req.ID, s.Service.GetContainer)
	return GetContainer200JSONResponse{ContainerReplyJSONResponse(wire.Container(container))}, err
}

// MeasureContainer reads a container's memory and CPU.
func (s *Server) MeasureContainer(ctx context.Context, req MeasureContainerRequestObject) (MeasureContainerResponseObject, error) {
	measured, err := byID(ctx, ids.ParseContainer, req.ID, s.Service.MeasureContainer)
	return MeasureContainer200JSONResponse(wire.Measurements(api.OrZero(measured))), err
}

// StartContainer starts one granted container.
func (s *Server) StartContainer(ctx context.Context, req StartContainerRequestObject) (StartContainerResponseObject, error) {
	container, err := byID(ctx, ids.ParseContainer, req.ID, func(ctx context.Context, by *service.Caller, id ids.Container) (record.Container, error) {
		return s.Service.StartContainer(ctx, by, protocol.Start{Container: id, Launch: wire.ReadLaunch(req.Body.Launch), Task: req.Body.Task})
	})
	return StartContainer200JSONResponse{ContainerReplyJSONResponse(wire.Container(container))}, err
}

// StopContainer stops one container.
func (s *Server) StopContainer(ctx context.Context, req StopContainerRequestObject) (StopContainerResponseObject, error) {
	container, err := byID(ctx, ids.ParseContainer, req.ID, s.Service.StopContainer)
	return StopContainer200JSONResponse{ContainerReplyJSONResponse(wire.Container(container))}, err
}

// PreemptContainer takes a container away at once.
func (s *Server) PreemptContainer(ctx context.Context, req PreemptContainerRequestObject) (PreemptContainerResponseObject, error) {
	id, err := ids.ParseContainer(req.ID)
	if err != nil {
		return nil, err
	}
	return PreemptContainer204Response{}, s.Service.PreemptContainer(ctx, caller(ctx), id)
}
