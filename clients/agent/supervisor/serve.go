package supervisor

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/bobbin-cluster/bobbin/clients/agent/errand"
	"github.com/bobbin-cluster/bobbin/clients/agent/oci"
	"github.com/bobbin-cluster/bobbin/clients/agent/spawn"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
)

const (
	// inheritedFD is the supervisor's end of its first connection.
	inheritedFD = 3
	// orphanCheck is how often a supervisor with no agent looks whether one could still find it.
	orphanCheck = time.Second
)

// wire is one end of a connection.
type wire struct {
	*net.UnixConn
	encoder *gob.Encoder
	decoder *gob.Decoder
}

func newWire(conn *net.UnixConn) *wire {
	return &wire{UnixConn: conn, encoder: gob.NewEncoder(conn), decoder: gob.NewDecoder(bufio.NewReaderSize(conn, 64<<10))}
}

func socketOf(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if unixConn, ok := conn.(*net.UnixConn); ok {
		return unixConn, nil
	}
	return nil, errors.Join(errors.New("only an agent can start a supervisor"), err)
}

// session is the supervisor's side of its connections, which it serves one at a time.
type session struct {
	*supervisor
	listener *net.UnixListener
	streams  *net.UnixListener
	agent    *wire
	options  Options
	scratch  *os.File
}

// Serve is the whole life of a supervisor process, which [Connect] starts.
func Serve() error {
	spawn.RunIfLauncher()
	oci.RunIfMounter()
	errand.RunIfWorker()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	first, err := socketOf(os.NewFile(inheritedFD, "agent"))
	if err != nil {
		return err
	}
	closeInherited()
	s := &session{agent: newWire(first)}
	if err := s.agent.decoder.Decode(&s.options); err != nil {
		return err
	}
	lock := flock.New(lockFile)
	if locked, err := lock.TryLock(); !locked {
		return err // the agent tries again, and finds the other one or its absence
	}
	defer lock.Close()
	if err := s.open(ctx); err != nil {
		return errors.Join(err, s.agent.encoder.Encode(Hello{Error: err.Error()}))
	}
	final := s.serve(ctx) || s.options.Ephemeral
	_, _ = s.listener.Close(), s.streams.Close() // the sockets may have gone with the data directory
	keep := !final && s.hasNews()
	err = s.close(keep)
	// After a signal the agent is still there, and still using the directory.
	if s.scratch != nil && !keep && (final || ctx.Err() == nil) {
		err = errors.Join(err, workspace.Root{Path: s.scratch.Name()}.Remove())
	}
	return err // exiting closes the connection, which tells the agent that all this is done
}

func (s *session) open(ctx context.Context) (err error) {
	if s.listener, err = listen(socketFile); err != nil {
		return err
	}
	if s.streams, err = listen(streamsFile); err != nil {
		return errors.Join(err, s.listener.Close())
	}
	if s.supervisor, err = newSupervisor(ctx, s.options); err != nil {
		return errors.Join(err, s.listener.Close(), s.streams.Close())
	}
	go s.acceptStreams(s.streams)
	return nil
}

// listen takes a relative name, because a socket's whole path may be only about 100 bytes long.
func listen(name string) (*net.UnixListener, error) {
	_ = os.Remove(name) // a dead supervisor's
	defer syscall.Umask(syscall.Umask(0o177))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: name})
	if err != nil {
		return nil, fmt.Errorf("the data directory must be able to hold a socket: %w", err)
	}
	return listener, nil
}

// serve returns when there is no reason to go on, and reports whether no agent will ever follow.
func (s *session) serve(ctx context.Context) (final bool) {
	for {
		if quit := s.converse(ctx); quit || s.options.Ephemeral || !s.busy() {
			return quit
		}
		_ = s.agent.Close() // it has no more to say
		if !s.accept(ctx) {
			return isAbandoned()
		}
	}
}

func isAbandoned() bool {
	_, err := os.Lstat(socketFile)
	return errors.Is(err, fs.ErrNotExist)
}

func (s *session) accept(ctx context.Context) bool {
	for ctx.Err() == nil && s.busy() && !isAbandoned() {
		_ = s.listener.SetDeadline(time.Now().Add(orphanCheck)) // the listener is open
		conn, err := s.listener.AcceptUnix()
		if err != nil {
			continue
		}
		var options Options
		if s.agent = newWire(conn); s.agent.decoder.Decode(&options) == nil {
			s.options = options
			return true
		}
		_ = conn.Close()
	}
	return false
}

// converse handles all that one agent says, even what it said just before it died.
func (s *session) converse(ctx context.Context) (quit bool) {
	agent, receipts, done := s.agent, make(chan struct{}, 1), make(chan struct{})
	defer context.AfterFunc(ctx, func() { _ = agent.SetDeadline(time.Now()) })()
	var reporting sync.WaitGroup
	reporting.Go(func() { s.report(agent, receipts, done) })
	defer func() {
		close(done)
		_ = agent.SetWriteDeadline(time.Now())
		reporting.Wait()
	}()
	for {
		var request Request
		if agent.decoder.Decode(&request) != nil {
			return false
		}
		s.handle(request)
		if request.Receipt != nil {
			s.spool.Confirm(request.Receipt)
			notify(receipts)
		}
		if request.Scratch != "" {
			s.holdScratch(request.Scratch)
		}
		if request.Quit {
			return true
		}
	}
}

// holdScratch locks the directory, which tells the system's cleaner of temporary files to leave it alone.
func (s *session) holdScratch(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = s.scratch.Close() // there may be none
		s.scratch = dir
		_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) // not every file system has locks
	}
}

// closeInherited keeps what the agent's parent left open from reaching containers.
// Whatever this program opened itself is marked to close on exec.
func closeInherited() {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > inheritedFD {
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
				_ = unix.Close(fd)
			}
		}
	}
}

func (s *session) report(agent *wire, receipts, done <-chan struct{}) {
	if agent.encoder.Encode(s.hello()) != nil {
		return
	}
	output := s.spool.Ready() // nil while a batch awaits its receipt
	for {
		update := Update{Changed: s.takeChanges()}
		if output != nil {
			if update.Output = s.spool.Batch(); len(update.Output) > 0 {
				output = nil
			}
		}
		if len(update.Changed)+len(update.Output) > 0 && agent.encoder.Encode(update) != nil {
			return
		}
		select {
		case <-s.news:
		case <-output:
		case <-receipts:
			output = s.spool.Ready()
		case <-done:
			return
		}
	}
}
