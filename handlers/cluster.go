package handlers

import (
	"context"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/engine"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/handlers/auth"
	"github.com/bobbin-cluster/bobbin/handlers/wire"
)

// GetCluster returns the cluster's totals, and who the caller is.
func (s *Server) GetCluster(ctx context.Context, _ GetClusterRequestObject) (GetClusterResponseObject, error) {
	caller := s.Engine.Credentials().Tokens[auth.From(ctx).TokenID]
	summary, err := engine.Call(ctx, s.Engine, func(state *cluster.State) (cluster.Summary, error) { return state.Summary(), nil })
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
		Caller:     tokenToWire(caller),
	}, nil
}

// ListQueues lists the queue tree.
func (s *Server) ListQueues(ctx context.Context, _ ListQueuesRequestObject) (ListQueuesResponseObject, error) {
	queues, err := engine.Call(ctx, s.Engine, func(state *cluster.State) ([]scheduler.QueueStatus, error) { return state.Queues(), nil })
	return ListQueues200JSONResponse{QueuesReplyJSONResponse(wire.Queues(queues))}, err
}

// GetConfig returns the configuration in force.
func (s *Server) GetConfig(ctx context.Context, _ GetConfigRequestObject) (GetConfigResponseObject, error) {
	text, err := engine.Call(ctx, s.Engine, func(state *cluster.State) (string, error) { return state.ConfigText(), nil })
	return GetConfig200JSONResponse{Yaml: text}, err
}

// ApplyConfig replaces the configuration.
func (s *Server) ApplyConfig(ctx context.Context, req ApplyConfigRequestObject) (ApplyConfigResponseObject, error) {
	queues, err := engine.Call(ctx, s.Engine, func(state *cluster.State) ([]scheduler.QueueStatus, error) {
		if err := state.Configure(auth.From(ctx).Caller(), req.Body.Yaml); err != nil {
			return nil, err
		}
		return state.Queues(), nil
	})
	return ApplyConfig200JSONResponse{QueuesReplyJSONResponse(wire.Queues(queues))}, err
}

// ListAudit lists the changes that people made, newest first.
func (s *Server) ListAudit(_ context.Context, req ListAuditRequestObject) (ListAuditResponseObject, error) {
	before, err := pageStart(req.Params.Page, parseSeqMark)
	if err != nil {
		return nil, err
	}
	size := pageSize(req.Params.Limit)
	entries, err := s.Engine.History().Audit(before, size+1)
	entries, next := cutPage(entries, size, func(e record.AuditEntry) string { return seqMark(e.Seq) })
	return ListAudit200JSONResponse{NextPage: next, Entries: all(entries, func(e record.AuditEntry) api.AuditEntry {
		return api.AuditEntry{At: e.At.UTC(), User: e.User, Action: e.Action, Target: e.Target, Detail: e.Detail}
	})}, err
}
