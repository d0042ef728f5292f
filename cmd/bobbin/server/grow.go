package server

import (
	"context"
	"errors"
	"net"
	"net/http"

	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/service"
	"github.com/bobbin-cluster/bobbin/persistence/raftstore"
)

var (
	errTemporary  = refusal.Conflict.New("single_server", "only a server that was started with `bobbin server` can be joined")
	errGrowing    = refusal.Unavailable.New("server_growing", "this server is opening a port for other servers: send the call again")
	errOnlyServer = refusal.Conflict.New("single_server", "this is the cluster's only server: add others with `bobbin server --join`")
)

// single is the service.Servers of a server without peers.
type single struct {
	*Server
	// cannotGrow says why it must stay single, if it must.
	cannotGrow error
}

func (s single) List() []service.Member {
	return []service.Member{{ID: "single", URL: s.PublicURL, Leader: true, Voter: true, Reachable: true, Version: s.api.Version}}
}

func (single) Followers() []service.Follower { return nil }

func (single) Remove(string) error { return errOnlyServer }

func (single) HandOver(string, func() error) error { return errOnlyServer }

// Add binds a peer port, and has Wait start the server anew with it. The caller's next try is answered by that one.
func (s single) Add(ctx context.Context, join service.ServerJoin, noteListening func(string) error) (none service.ServerJoined, err error) {
	if s.cannotGrow != nil {
		return none, s.cannotGrow
	}
	if !s.isGrowing.CompareAndSwap(false, true) {
		return none, errGrowing
	}
	peerPort, err := listenFor(join, ctx.Value(http.LocalAddrContextKey).(*net.TCPAddr))
	if err != nil {
		s.isGrowing.Store(false)
		return none, err
	}
	// This also keeps a server that cannot save from stopping, to start again with a full disk.
	if err := noteListening(peerPort.Address); err != nil {
		s.isGrowing.Store(false)
		return none, errors.Join(err, peerPort.Close())
	}
	s.growth <- peerPort
	return none, errGrowing
}

// listenFor binds the address at which a joining server has reached this one, with the number of its peer port if that is free.
func listenFor(join service.ServerJoin, reached *net.TCPAddr) (*raftstore.Port, error) {
	host := reached.IP.String()
	if named, err := net.ResolveIPAddr("ip", join.DialledHost); err == nil && named.IP.Equal(reached.IP) {
		host = join.DialledHost // and not a load balancer's name
	}
	if err := raftstore.CheckNeighbours(net.JoinHostPort(host, "0"), join.PeerAddress); err != nil {
		return nil, err
	}
	_, number, _ := net.SplitHostPort(join.PeerAddress)
	if port, err := raftstore.Listen(net.JoinHostPort(host, number)); err == nil {
		return port, nil
	}
	return raftstore.Listen(net.JoinHostPort(host, "0"))
}

// Wait returns when ctx ends or the server fails. Meanwhile a server with MayGrow lets others join it.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-s.Done():
	case peerPort := <-s.growth:
		defer peerPort.Close()
		grown, err := s.grow(ctx, peerPort)
		if err != nil {
			return err
		}
		return errors.Join(grown.Wait(ctx), grown.Close())
	}
	return nil
}

// grow replaces a single server with the first of several. Its port stays bound, so calls wait and are not refused.
func (s *Server) grow(ctx context.Context, peerPort *raftstore.Port) (*Server, error) {
	socket, err := s.origin.port.Listener.(*net.TCPListener).File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	again := func(from origin) (_ *Server, err error) {
		from.port = new(*from.port)
		if from.port.Listener, err = net.FileListener(socket); err != nil {
			return nil, err
		}
		return from.start(ctx)
	}
	from := s.origin
	from.Log.Info("another server is joining, so this one now listens for its peers", "address", peerPort.Address)
	if err := s.Close(); err != nil {
		return nil, err
	}
	from.peerPort = peerPort
	grown, err := again(from)
	if err == nil || raftstore.IsMember(from.DataDir) {
		return grown, err
	}
	from.peerPort = nil
	from.cannotGrow = refusal.Conflict.New("single_server", "this server failed to make room for others (%v): mend that, and start it again", err)
	return again(from)
}
