package handlers

import (
	"context"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/handlers/wire"
)

// ExplainApp says why an application waits, or how it ended.
func (s *Server) ExplainApp(ctx context.Context, req ExplainAppRequestObject) (ExplainAppResponseObject, error) {
	explanation, err := byID(ctx, ids.ParseApp, req.ID, s.Service.ExplainApp)
	return ExplainApp200JSONResponse(wire.Explanation(explanation)), err
}

// GetActivities shows what the scheduler makes of each waiting ask now.
func (s *Server) GetActivities(ctx context.Context, req GetActivitiesRequestObject) (GetActivitiesResponseObject, error) {
	focus, err := focusFromWire(api.OrZero(req.Params.App), api.OrZero(req.Params.Node))
	if err != nil {
		return nil, err
	}
	tree, err := s.Service.GetActivities(ctx, caller(ctx), focus)
	return GetActivities200JSONResponse(wire.ActivityTree(tree)), err
}

// RecordActivities begins a recording for the caller.
func (s *Server) RecordActivities(ctx context.Context, req RecordActivitiesRequestObject) (RecordActivitiesResponseObject, error) {
	focus, err := focusFromWire(req.Body.App, req.Body.Node)
	if err != nil {
		return nil, err
	}
	return RecordActivities204Response{}, s.Service.RecordActivities(ctx, caller(ctx), focus, req.Body.Rounds)
}

// GetRecording returns the caller's recording so far.
func (s *Server) GetRecording(ctx context.Context, _ GetRecordingRequestObject) (GetRecordingResponseObject, error) {
	recording, err := s.Service.GetRecording(ctx, caller(ctx))
	return GetRecording200JSONResponse(wire.Recording(recording)), err
}

// PreviewConfig tries a configuration on a copy of the state.
func (s *Server) PreviewConfig(ctx context.Context, req PreviewConfigRequestObject) (PreviewConfigResponseObject, error) {
	preview, err := s.Service.PreviewConfig(ctx, caller(ctx), req.Body.Yaml)
	return PreviewConfig200JSONResponse(wire.ConfigPreview(preview)), err
}

// CheckAsk tries an ask without submitting anything, and says whether it would start now if the caller wants to know.
func (s *Server) CheckAsk(ctx context.Context, req CheckAskRequestObject) (CheckAskResponseObject, error) {
	sub, ask := record.Submission{Name: req.Body.Name, Queue: req.Body.Queue, Priority: req.Body.Priority}, wire.ReadAsk(req.Body.Ask)
	verdict, err := s.Service.CheckAsk(ctx, caller(ctx), sub, ask)
	reply := CheckAsk200JSONResponse{
		Queue: verdict.Queue, Resources: api.NewResources(verdict.Resources),
		FitsSomeNode: verdict.FitsSomeNode, LargestAllocation: api.NewTotal(verdict.LargestAllocation),
	}
	if err != nil || !req.Body.Explain {
		return reply, err
	}
	if size := req.Body.Master.Amounts(); !size.IsZero() {
		sub.Master = &record.Master{Request: record.Request{Resources: size, Placement: record.Placement{Partition: ask.Request.Placement.Partition}}}
	}
	explanation, err := s.Service.Rehearse(ctx, caller(ctx), sub, ask)
	reply.Explanation = new(wire.Explanation(explanation))
	return reply, err
}

func focusFromWire(app api.AppID, node api.NodeID) (focus scheduler.Focus, err error) {
	if focus.Node = node; app != "" {
		focus.App, err = ids.ParseApp(app)
	}
	return focus, err
}
