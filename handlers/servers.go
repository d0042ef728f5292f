package handlers

import (
	"context"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/handlers/auth"
)

// Servers is the set of a cluster's servers, as its leader sees it.
type Servers interface {
	List() []api.Member
	// Add returns the secret by which the new server and its peers know each other.
	Add(id, peerAddress string) (trust string, err error)
	Remove(id string) error
	HandOver(id string) error
}

// ListServers lists the servers.
func (s *Server) ListServers(context.Context, ListServersRequestObject) (ListServersResponseObject, error) {
	return ListServers200JSONResponse{s.servers()}, nil
}

func (s *Server) servers() ServersReplyJSONResponse {
	return ServersReplyJSONResponse{Servers: s.Servers.List()}
}

// AddServer lets another server join.
func (s *Server) AddServer(ctx context.Context, r AddServerRequestObject) (AddServerResponseObject, error) {
	trust, err := s.Servers.Add(r.Body.ID, r.Body.PeerAddress)
	if err == nil {
		err = s.noteServerChange(ctx, "add", r.Body.ID)
	}
	return AddServer200JSONResponse{Trust: trust}, err
}

// RemoveServer takes a server out of the cluster.
func (s *Server) RemoveServer(ctx context.Context, r RemoveServerRequestObject) (RemoveServerResponseObject, error) {
	if err := s.Servers.Remove(r.ID); err != nil {
		return nil, err
	}
	err := s.noteServerChange(ctx, "remove", r.ID)
	return RemoveServer200JSONResponse{s.servers()}, err
}

// TransferLeadership hands the leadership to another server.
func (s *Server) TransferLeadership(ctx context.Context, r TransferLeadershipRequestObject) (TransferLeadershipResponseObject, error) {
	if err := s.Servers.HandOver(r.ID); err != nil {
		return nil, err
	}
	// This server can no longer write to the audit log.
	s.Log.Info("leadership handed over", "to", r.ID, "user", auth.From(ctx).User)
	return TransferLeadership200JSONResponse{s.servers()}, nil
}

func (s *Server) noteServerChange(ctx context.Context, verb, id string) error {
	return s.Engine.Do(ctx, func(state *cluster.State) error {
		state.NoteServerChange(auth.From(ctx).Caller(), verb, id)
		return nil
	})
}
