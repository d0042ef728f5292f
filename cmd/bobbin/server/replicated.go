package server

import (
	"context"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/handlers"
	"github.com/bobbin-cluster/bobbin/handlers/auth"
	"github.com/bobbin-cluster/bobbin/handlers/files"
	"github.com/bobbin-cluster/bobbin/handlers/output"
	"github.com/bobbin-cluster/bobbin/handlers/shelf"
	"github.com/bobbin-cluster/bobbin/persistence/mirror"
	"github.com/bobbin-cluster/bobbin/persistence/raftstore"
)

const (
	// failoverGate is how long a new leader waits for the nodes. Those that are alive are already calling.
	failoverGate = time.Second
	catchUpPoll  = 20 * time.Millisecond
	catchUpNote  = 10 * time.Second
	// leadAgain is the pause after a leader has failed to start its engine.
	leadAgain = 500 * time.Millisecond
)

// replicated is a server with peers. For each term in which it leads, it runs a Server that has no port.
type replicated struct {
	origin
	id      string
	node    *raftstore.Node
	keeper  *mirror.Keeper
	relay   *handlers.Relay
	errands *http.Client
	leader  atomic.Pointer[Server] // while this one leads
}

func (s *Server) startReplicated(ctx context.Context, from origin) error {
	isJoining := from.Join != "" && !raftstore.IsMember(from.DataDir)
	identity, peerPort, err := s.enrol(ctx, from)
	if err != nil {
		return err
	}
	s.ID = identity.ID
	r := &replicated{origin: from, id: identity.ID}
	s.URL, s.PublicURL = r.port.urls(r.Names)
	r.node, err = raftstore.Open(raftstore.Options{
		DataDir: r.DataDir, Identity: identity, Port: peerPort, URL: s.PublicURL, Version: r.Version, Log: r.Log,
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, r.node.Close)
	context.AfterFunc(r.node.Failed(), s.fail)
	if err := r.servePeers(identity.Address, s.api); err != nil {
		return err
	}
	if err := r.catchUp(ctx, identity.Address); err != nil {
		return err
	}
	if err := r.secure(); err != nil {
		return err
	}

	running, stop := context.WithCancel(context.Background())
	var work sync.WaitGroup
	s.onClose(func() {
		stop()
		work.Wait()
	})
	s.IsOneOfSeveral = len(r.node.Members()) > 1
	firstTerm := make(chan error, 1)
	work.Go(func() { r.leadWhenElected(running, firstTerm) })
	s.serve(r.port, r.relay)
	s.onClose(r.node.StepDown)
	switch {
	case !s.IsOneOfSeveral:
		err = r.startAlone(ctx, firstTerm)
	case isJoining:
		err = r.renewAdminToken(ctx, joinPatience, s)
	}
	work.Go(func() { r.keepAdminToken(running, s) })
	if s.IsOneOfSeveral {
		work.Go(func() { // there may be no leader until this server and others are serving
			if err := r.configure(running); err != nil && running.Err() == nil {
				r.Log.Error("keeping the stored configuration", "error", err)
			}
		})
	}
	return err
}

// startAlone is for a server that has nobody else to lead. It starts as a single server does.
func (r *replicated) startAlone(ctx context.Context, firstTerm <-chan error) error {
	select {
	case err := <-firstTerm:
		if err != nil {
			return err
		}
		return r.configure(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *replicated) servePeers(address string, standby *handlers.Server) (err error) {
	uploads, results := files.Dirs(files.DirName)
	layout := mirror.Layout{
		Dir: r.DataDir, Folders: output.DirName, Files: []string{uploads, results},
		Incoming: filepath.Join(raftstore.DirName, "incoming"),
	}
	for _, dir := range []string{output.DirName, results} { // what ends from now on reaches this server
		if _, err := shelf.Open(filepath.Join(layout.Dir, dir)); err != nil {
			return err
		}
	}
	if r.keeper, err = mirror.NewKeeper(layout, r.node.CurrentTerm); err != nil {
		return err
	}
	routes, err := operations()
	if err != nil {
		return err
	}
	standby.Authority = &auth.Authority{Now: time.Now, Credentials: r.node.Credentials}
	r.relay = handlers.NewRelay(address, r.node.Leader, r.node.Client().Transport, standby.Handler(routes))
	r.errands = r.node.Client()
	r.node.Serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// The relay marks all that it forwards, so no client's call can pass for a peer's own.
		switch {
		case request.Header.Get("X-Forwarded-Proto") != "":
			r.relay.ServeForwarded(w, request)
		case strings.HasPrefix(request.URL.Path, mirror.Prefix):
			r.keeper.ServeHTTP(w, request)
		case request.URL.Path == configErrand, request.URL.Path == tokenErrand:
			r.serveErrand(w, request)
		default:
			r.node.ServeStatus(w, r.hasRoom())
		}
	}))
	return nil
}

// catchUp returns once a server that is joining has the cluster's data and a vote.
func (r *replicated) catchUp(ctx context.Context, address string) error {
	for note := time.Tick(catchUpNote); !r.node.Votes(); {
		select {
		case <-time.After(catchUpPoll):
		case <-note:
			r.Log.Warn("waiting for the cluster's database and files: if they are small, see that the leader can reach this address, "+
				"and that `bobbin servers` lists it", "address", address)
		case <-r.node.Failed().Done():
			return context.Cause(r.node.Failed())
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (r *replicated) secure() error {
	if r.CertFile != "" {
		return nil
	}
	_, err := r.port.useCA(func() []byte { return r.node.Credentials().CA }, r.Options)
	return err
}

// leadWhenElected offers firstTerm how the start of each term went.
func (r *replicated) leadWhenElected(ctx context.Context, firstTerm chan<- error) {
	report := func(err error) {
		select {
		case firstTerm <- err:
		default:
		}
	}
	for {
		term, err := r.node.AwaitTerm(ctx)
		if err != nil {
			report(err)
			return
		}
		if err := r.lead(ctx, term, func() { report(nil) }); err != nil && term.Lasts.Err() == nil {
			report(err)
			r.Log.Error("this server was elected, but cannot lead", "error", err)
			r.node.StepDown()
			time.Sleep(leadAgain)
		}
	}
}

func (r *replicated) lead(ctx context.Context, term *raftstore.Term, started func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(term.Lasts, cancel)()
	peers := r.node.Client()
	defer peers.CloseIdleConnections()
	from := r.origin
	from.Log = slog.New(termLog{r.Log.Handler(), ctx})
	from.port = new(*r.port) // the one that is serving must not change
	from.ConfigFile = ""     // a failover must not change the configuration
	copies, err := r.keeper.Lead(ctx, mirror.Options{Term: term.Number, Stamp: term.Began, Peers: r.peers, Client: peers, Log: from.Log})
	if err != nil {
		return err
	}
	defer copies.Close()

	on := backing{store: term, backup: term.Backup, mirror: copies}
	if hasGrown := r.peerPort != nil; hasGrown || len(r.node.Members()) > 1 {
		on.gateLimit = failoverGate
	}
	leader := newServer(from.Options)
	defer leader.Close()
	leader.api.Servers = members{r.node}
	handler, err := leader.begin(ctx, from, on)
	if err != nil {
		return err
	}
	go term.PromoteLearners(copies.HasCopied)
	go r.yieldWhenFull(ctx)
	r.leader.Store(leader)
	defer r.leader.Store(nil)
	started()
	r.relay.Lead(ctx, handler)
	return nil
}

func (r *replicated) peers() (peers []mirror.Peer) {
	for _, member := range r.node.Peers() {
		peers = append(peers, mirror.Peer{ID: member.ID, Address: member.Address, Voter: member.Voter})
	}
	return peers
}
