package handlers

import (
	"context"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/handlers/ui"
	"github.com/bobbin-cluster/bobbin/handlers/wire"
)

// GetCluster returns the cluster's totals, and who the caller is.
func (s *Server) GetCluster(ctx context.Context, _ GetClusterRequestObject) (GetClusterResponseObject, error) {
	summary, token, err := s.Service.GetCluster(ctx, caller(ctx))
	if err != nil {
		return nil, err
	}
	return GetCluster200JSONResponse{
		Version:    s.Version,
		Scheduler:  api.ClusterScheduler(summary.Config.Scheduler),
		StartedAt:  summary.LoadedAt.UTC(),
		Capacity:   api.NewTotal(summary.Capacity),
		Used:       api.NewTotal(summary.Used),
		Nodes:      summary.Nodes,
		Apps:       summary.Apps,
		Containers: summary.Containers,
		Gate:       api.Gate{Open: summary.GateOpen, WaitingFor: summary.Unreported, OpensBy: summary.GateOpensBy.UTC()},
		Caller:     wire.Token(token),
	}, nil
}

// ListQueues lists the queue tree.
func (s *Server) ListQueues(ctx context.Context, _ ListQueuesRequestObject) (ListQueuesResponseObject, error) {
	queues, err := s.Service.ListQueues(ctx, caller(ctx))
	list := api.QueueList{Queues: wire.Queues(queues)}
	if ui.Deliver(ctx, &list) {
		return nil, err
	}
	return ListQueues200JSONResponse{QueuesReplyJSONResponse(list)}, err
}

// GetConfig returns the configuration in force.
func (s *Server) GetConfig(ctx context.Context, _ GetConfigRequestObject) (GetConfigResponseObject, error) {
	text, err := s.Service.GetConfig(ctx, caller(ctx))
	return GetConfig200JSONResponse{Yaml: text}, err
}

// ApplyConfig replaces the configuration.
func (s *Server) ApplyConfig(ctx context.Context, req ApplyConfigRequestObject) (ApplyConfigResponseObject, error) {
	queues, err := s.Service.ApplyConfig(ctx, caller(ctx), req.Body.Yaml)
	return ApplyConfig200JSONResponse{QueuesReplyJSONResponse{Queues: wire.Queues(queues)}}, err
}

// ListAudit lists the changes that people made, newest first.
func (s *Server) ListAudit(ctx context.Context, req ListAuditRequestObject) (ListAuditResponseObject, error) {
	before, err := pageStart(req.Params.Page, parseSeqMark)
	if err != nil {
		return nil, err
	}
	size := pageSize(req.Params.Limit)
	entries, err := s.Service.ListAudit(ctx, caller(ctx), before, size+1)
	entries, next := cutPage(entries, size, func(e record.AuditEntry) string { return seqMark(e.Seq) })
	return ListAudit200JSONResponse{NextPage: next, Entries: all(entries, wire.AuditEntry)}, err
}
