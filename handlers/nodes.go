package handlers

import (
	"context"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/handlers/auth"
	"github.com/bobbin-cluster/bobbin/handlers/ui"
	"github.com/bobbin-cluster/bobbin/handlers/wire"
)

// RegisterNode joins a node to the cluster.
func (s *Server) RegisterNode(ctx context.Context, req RegisterNodeRequestObject) (RegisterNodeResponseObject, error) {
	node, err := s.Service.RegisterNode(ctx, caller(ctx), wire.ReadMachine(*req.Body), req.Body.Secret, req.Body.Instance)
	if err != nil {
		return nil, err
	}
	token, err := s.Authority.SignNode(node.Name, node.Session)
	return RegisterNode200JSONResponse{ID: node.Name, Token: token, Cursor: node.Cursor, ExpiryMs: node.Expiry.Milliseconds()}, err
}

// Heartbeat takes a node's changes and gives it its orders.
func (s *Server) Heartbeat(ctx context.Context, req HeartbeatRequestObject) (HeartbeatResponseObject, error) {
	beat, err := wire.ReadHeartbeat(*req.Body)
	if err != nil {
		return nil, err
	}
	orders, err := s.Service.Heartbeat(ctx, caller(ctx), req.ID, beat, wire.Duration(req.Body.WaitMs))
	if err != nil {
		return nil, err
	}
	if len(orders.Start) > 0 { // they hold secrets, and the token may have ended while the call was parked
		if err := s.Authority.Recheck(auth.From(ctx)); err != nil {
			return nil, err
		}
	}
	reply := Heartbeat200JSONResponse(wire.HeartbeatReply(orders))
	for i := range orders.Start {
		if order := &orders.Start[i]; order.IsMaster {
			if reply.Start[i].MasterToken, err = s.Authority.SignMaster(order.ID.Attempt, order.User); err != nil {
				return nil, err
			}
		}
	}
	reply.Token, err = s.Authority.Renew(auth.From(ctx))
	return reply, err
}

// ListNodes lists nodes by name.
func (s *Server) ListNodes(ctx context.Context, req ListNodesRequestObject) (ListNodesResponseObject, error) {
	size := pageSize(req.Params.Limit)
	views, err := s.Service.ListNodes(ctx, caller(ctx), api.OrZero(req.Params.Page), size+1, record.NodeState(api.OrZero(req.Params.State)))
	views, next := cutPage(views, size, func(view cluster.NodeView) string { return view.Machine.Name })
	list := api.NodeList{Nodes: all(views, wire.Node), NextPage: next}
	if ui.Deliver(ctx, &list) {
		return nil, err
	}
	return ListNodes200JSONResponse(list), err
}

// GetNode reads a node.
func (s *Server) GetNode(ctx context.Context, req GetNodeRequestObject) (GetNodeResponseObject, error) {
	node, err := s.Service.GetNode(ctx, caller(ctx), req.ID)
	return GetNode200JSONResponse{NodeReplyJSONResponse(wire.Node(node))}, err
}

// DrainNode gives a node no more work.
func (s *Server) DrainNode(ctx context.Context, req DrainNodeRequestObject) (DrainNodeResponseObject, error) {
	node, err := s.Service.DrainNode(ctx, caller(ctx), req.ID, req.Body.Reason, optional(req.Body.WithinMs, wire.Duration), req.Body.KeepDeadline)
	return DrainNode200JSONResponse{NodeReplyJSONResponse(wire.Node(node))}, err
}

// ResumeNode brings a drained node back.
func (s *Server) ResumeNode(ctx context.Context, req ResumeNodeRequestObject) (ResumeNodeResponseObject, error) {
	node, err := s.Service.ResumeNode(ctx, caller(ctx), req.ID)
	return ResumeNode200JSONResponse{NodeReplyJSONResponse(wire.Node(node))}, err
}

// RemoveNode forgets a node.
func (s *Server) RemoveNode(ctx context.Context, req RemoveNodeRequestObject) (RemoveNodeResponseObject, error) {
	return RemoveNode204Response{}, s.Service.RemoveNode(ctx, caller(ctx), req.ID)
}
