package handlers

import (
	"context"

	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/handlers/auth"
	"github.com/bobbin-cluster/bobbin/handlers/wire"
)

// RegisterMaster announces that a master is running.
func (s *Server) RegisterMaster(ctx context.Context, req RegisterMasterRequestObject) (RegisterMasterResponseObject, error) {
	attempt := caller(ctx).Attempt
	registered, err := s.Service.RegisterMaster(ctx, caller(ctx), req.Body.TrackingURL, req.Body.Host, req.Body.Port)
	reply := wire.MasterRegistered(registered)
	reply.AppID, reply.AttemptID, reply.Attempt = attempt.App.String(), attempt.String(), attempt.Number
	return RegisterMaster200JSONResponse(reply), err
}

// Allocate takes a master's wishes and tells it what has happened.
func (s *Server) Allocate(ctx context.Context, req AllocateRequestObject) (AllocateResponseObject, error) {
	request, err := wire.ReadAllocateRequest(*req.Body)
	if err != nil {
		return nil, err
	}
	who := auth.From(ctx)
	news, err := s.Service.Allocate(ctx, &who.Caller, request, wire.Duration(req.Body.WaitMs))
	if err != nil {
		return nil, err
	}
	reply := wire.AllocateReply(news)
	reply.Token, err = s.Authority.Renew(who)
	return Allocate200JSONResponse(reply), err
}

// FinishMaster ends an application with its master's verdict.
func (s *Server) FinishMaster(ctx context.Context, req FinishMasterRequestObject) (FinishMasterResponseObject, error) {
	app, err := s.Service.FinishMaster(ctx, caller(ctx), protocol.Verdict{
		Status: record.FinalStatus(req.Body.FinalStatus), Diagnostics: req.Body.Diagnostics, TrackingURL: req.Body.TrackingURL,
	})
	return FinishMaster200JSONResponse{AppReplyJSONResponse(wire.App(app))}, err
}
