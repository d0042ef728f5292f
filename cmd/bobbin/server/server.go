// Package server wires the database, the engine and the HTTP API into one running server.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/engine"
	"github.com/bobbin-cluster/bobbin/core/service"
	"github.com/bobbin-cluster/bobbin/handlers"
	"github.com/bobbin-cluster/bobbin/handlers/contract"
	"github.com/bobbin-cluster/bobbin/handlers/events"
	"github.com/bobbin-cluster/bobbin/handlers/metrics"
	"github.com/bobbin-cluster/bobbin/persistence/boltstore"
	"github.com/bobbin-cluster/bobbin/persistence/files"
	"github.com/bobbin-cluster/bobbin/persistence/logs"
	"github.com/bobbin-cluster/bobbin/persistence/raftstore"
	"github.com/bobbin-cluster/bobbin/persistence/shelf"
)

// Options describe a server. Only DataDir is required.
type Options struct {
	DataDir      string
	Listen       string // default: DefaultListen
	LoopbackOnly bool
	ConfigFile   string

	CertFile, KeyFile string   // the operator's certificate; default: one from the server's own CA
	Names             []string // more names and addresses for the server's own certificates; any means TLS, even on loopback

	MaxOutputMiB, MaxFilesMiB int64         // room for containers' output, and for uploads and results
	KeepFor                   time.Duration // how long both are kept

	PeerListen          string // where other servers reach this one; default: as it was last time, or nowhere
	Join, JoinTokenFile string // the cluster to join, if this server is in none
	MayGrow             bool   // others may join it, so its owner calls Wait and uses none of its other methods but Close

	Version string
	Log     *slog.Logger // default: silent

	// WrapStore, if not nil, stands between the engine and its Store, so that a test can slow it.
	WrapStore func(engine.Store) engine.Store
}

// Server is a running server.
type Server struct {
	URL       string // for this machine
	PublicURL string // for others

	ID             string // among its peers, if it has a port for them
	IsOneOfSeveral bool

	User           string // the OS user who started it
	AdminToken     string // that user's token, as it was at the start; empty if there is an ID
	AdminTokenFile string

	service *service.Service
	api     *handlers.Server
	failed  context.Context
	fail    context.CancelFunc
	closers []func() error

	origin    origin
	isGrowing atomic.Bool
	growth    chan *raftstore.Port // for Wait

	closeOnce sync.Once
	closeErr  error
}

// operations are the same for every server of a process.
var operations = sync.OnceValues(contract.Load)

func newServer(from origin) *Server {
	s := &Server{
		User:           starter(),
		AdminTokenFile: from.tokenFile.path,
		origin:         from,
		growth:         make(chan *raftstore.Port, 1),
	}
	s.service = &service.Service{Log: from.Log}
	s.service.AccessChanged = func() { _, _ = s.renewAdminToken(context.Background()) } // keepAdminToken tries again, and reports
	s.api = &handlers.Server{Service: s.service, Events: events.NewFeed(), Metrics: metrics.New(from.Version), Version: from.Version, Log: from.Log}
	s.failed, s.fail = context.WithCancel(context.Background())
	return s
}

// Start returns once the server is serving. The context bounds only the start.
// What can fail without touching the data directory is tried first.
func Start(ctx context.Context, options Options) (_ *Server, err error) {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	go operations() //nolint:errcheck // it only gets a head start here, while the disk is busy
	from := origin{Options: options, tokenFile: &tokenFile{path: filepath.Join(options.DataDir, "admin.token")}}
	if !options.MayGrow {
		from.cannotGrow = errTemporary
	}
	if options.ConfigFile != "" {
		if from.config, err = readConfig(options.ConfigFile); err != nil {
			return nil, err
		}
	}
	if from.port, err = listen(options); err != nil {
		return nil, err
	}
	return from.start(ctx)
}

// origin is what a server starts from. A single server that is joined starts again from the same, with a peer port.
type origin struct {
	Options
	config     cluster.ConfigFile
	tokenFile  *tokenFile
	port       *endpoint
	peerPort   *raftstore.Port
	cannotGrow error
}

func (o origin) start(ctx context.Context) (*Server, error) {
	s := newServer(o)
	s.onClose(func() { _ = o.port.Close() }) // serving may have closed it already
	start := s.startSingle
	if o.peerPort != nil || o.PeerListen != "" || o.Join != "" || raftstore.IsMember(o.DataDir) {
		start = s.startReplicated
	}
	if err := start(ctx, o); err != nil {
		_ = s.Close() // the first error is the one that matters
		return nil, err
	}
	return s, nil
}

func (s *Server) startSingle(ctx context.Context, from origin) error {
	db, err := s.openDatabase(from.DataDir)
	if err != nil {
		return err
	}
	s.service.Servers = single{s, from.cannotGrow}
	handler, err := s.begin(ctx, from, backing{store: db, database: db, mirror: shelf.Alone{}})
	if err != nil {
		return err
	}
	if s.AdminToken, err = s.renewAdminToken(ctx); err != nil {
		return err
	}
	s.keepAdminToken(s.renewAdminToken)
	s.serve(from.port, handler)
	return nil
}

// backing is where a server keeps what it acknowledges.
type backing struct {
	store    engine.Store
	database interface {
		Backup(io.Writer) error
		BackupTo(boltstore.Receiver) error
	}
	mirror    shelf.Mirror
	gather    func() error // fetches the logs and files that only other servers have; nil if there are none
	gateLimit time.Duration
}

// begin starts the engine and all that stands on it, and returns what answers calls.
func (s *Server) begin(ctx context.Context, from origin, on backing) (http.Handler, error) {
	if err := s.open(from.Options, on); err != nil {
		return nil, err
	}
	if from.ConfigFile != "" {
		inForce, err := s.service.ApplyConfigFile(ctx, service.Self, from.config)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", from.ConfigFile, err)
		}
		from.noteIgnoredConfig(inForce)
	}
	if err := s.secure(ctx, from.Options, from.port); err != nil {
		return nil, err
	}
	routes, err := operations()
	if err != nil {
		return nil, err
	}
	s.URL, s.PublicURL = from.port.urls(from.Names)
	serving, stop := context.WithCancel(context.Background())
	s.onClose(stop)
	return s.api.WithPages(serving, s.api.Handler(routes)), nil
}

// openDatabase comes first, because its lock is the directory's.
func (s *Server) openDatabase(dir string) (*boltstore.Store, error) {
	if err := makePrivateDir(dir); err != nil {
		return nil, fmt.Errorf("cannot use the data directory: %w", err)
	}
	db, err := openAlone(dir)
	if err == nil {
		s.closers = append(s.closers, db.Close)
	}
	return db, err
}

// openAlone opens the database of a server that has no peers.
func openAlone(dir string) (*boltstore.Store, error) {
	db, err := boltstore.Open(filepath.Join(dir, boltstore.FileName))
	if err != nil {
		return nil, err
	}
	if err := raftstore.CheckAlone(db, dir); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (s *Server) open(options Options, on backing) error {
	s.service.Backups = service.Backups{Database: on.database.Backup, Full: on.fullBackup(options.DataDir)}
	limits := func(mib int64) shelf.Limits { return shelf.Limits{MaxBytes: mib << 20, MaxAge: options.KeepFor} }
	logStore, err := logs.Open(filepath.Join(options.DataDir, logs.DirName), on.store, on.mirror, limits(options.MaxOutputMiB), options.Log)
	if err != nil {
		return err
	}
	s.onClose(logStore.Close)
	watched := &watchedStore{Store: on.store, api: s.api, logs: logStore}
	if options.WrapStore != nil {
		watched.Store = options.WrapStore(on.store)
	}
	if s.service.Engine, err = engine.Start(watched, engine.Options{Observe: watched.observe, GateLimit: on.gateLimit, Logger: options.Log}); err != nil {
		return err
	}
	s.onClose(s.service.Engine.Close)
	fileStore, err := files.Open(filepath.Join(options.DataDir, files.DirName), watched, s.service.FilesInUse, on.mirror, limits(options.MaxFilesMiB), options.Log)
	if err != nil {
		return err
	}
	s.onClose(fileStore.Close)
	s.service.Logs, s.service.Files = logStore, fileStore
	return nil
}

// makePrivateDir leaves alone the mode of a directory that holds anything, since it may be shared, as /tmp is.
func makePrivateDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return err
	}
	if err := os.Chmod(dir, 0o700); !errors.Is(err, os.ErrPermission) { // a mounted volume may be another's
		return err
	}
	return nil
}

func (s *Server) onClose(release func()) {
	s.closers = append(s.closers, func() error {
		release()
		return nil
	})
}

// inBackground runs work, whose context ends when the server is closed. Close waits for it.
func (s *Server) inBackground(work func(context.Context)) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	s.onClose(func() {
		stop()
		running.Wait()
	})
}

// Done is closed if the server can no longer accept connections. Close then says why.
func (s *Server) Done() <-chan struct{} { return s.failed.Done() }

// Close stops the server. Containers run on, for the next server on the same data to find.
func (s *Server) Close() error {
	s.closeOnce.Do(func() {
		for _, release := range slices.Backward(s.closers) {
			s.closeErr = errors.Join(s.closeErr, release())
		}
	})
	return s.closeErr
}
