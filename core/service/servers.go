package service

import (
	"context"
	"time"
)

// Servers is the set of a cluster's servers, as its leader sees it.
type Servers interface {
	List() []Member
	// Followers does not wait for any of them, as List does.
	Followers() []Follower
	// Add may have to open a port for peers first, and then calls noteListening with its address.
	Add(ctx context.Context, join ServerJoin, noteListening func(address string) error) (ServerJoined, error)
	Remove(id string) error
	// HandOver calls lastWrite just before it gives the leadership away.
	HandOver(id string, lastWrite func() error) error
}

// Member is one of the servers.
type Member struct {
	ID           string
	Lag          int64
	Leader       bool
	PeerAddress  string
	Reachable    bool
	URL, Version string
	Voter        bool
}

// Follower is another server, as the leader sees it.
type Follower struct {
	ID      string
	Lag     int64
	Silence time.Duration
}

// ServerJoin is a server that wants to join, and the host by which it has reached this one.
type ServerJoin struct{ DialledHost, ID, PeerAddress string }

// ServerJoined is what it needs to reach its peers.
type ServerJoined struct{ LeaderPeerAddress, Trust string }

// ListServers lists the servers.
func (s *Service) ListServers(_ context.Context, by *Caller) ([]Member, error) {
	if err := by.may("listServers"); err != nil {
		return nil, err
	}
	return s.Servers.List(), nil
}

// AddServer lets another server join.
func (s *Service) AddServer(ctx context.Context, by *Caller, join ServerJoin) (ServerJoined, error) {
	if err := by.may("addServer"); err != nil {
		return ServerJoined{}, err
	}
	joined, err := s.Servers.Add(ctx, join, func(address string) error { return s.audit(ctx, by, "server.listen", address) })
	if err != nil {
		return joined, err
	}
	return joined, s.audit(ctx, by, "server.add", join.ID)
}

// RemoveServer takes a server out of the cluster.
func (s *Service) RemoveServer(ctx context.Context, by *Caller, id string) error {
	if err := by.may("removeServer"); err != nil {
		return err
	}
	if err := s.Servers.Remove(id); err != nil {
		return err
	}
	return s.audit(ctx, by, "server.remove", id)
}

// TransferLeadership hands the leadership to another server.
func (s *Service) TransferLeadership(ctx context.Context, by *Caller, id string) error {
	if err := by.may("transferLeadership"); err != nil {
		return err
	}
	return s.Servers.HandOver(id, func() error { return s.audit(ctx, by, "server.lead", id) })
}
