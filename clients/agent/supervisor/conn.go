package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// An attempt to connect fails harmlessly while an earlier supervisor is starting or exiting.
	connectPatience = 30 * time.Second
	// maxSocketPath is the shortest limit of any system.
	maxSocketPath = 100
)

// Conn is an agent's connection to its supervisor.
type Conn struct {
	Hello
	Home    string
	wire    *wire
	sending sync.Mutex
}

// Connect finds the supervisor whose home is dir, or starts one from the executable.
func Connect(ctx context.Context, dir, executable string, options Options) (*Conn, error) {
	deadline := time.Now().Add(connectPatience)
	pauses := backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, MaxInterval: time.Second, Multiplier: 2}
	for {
		socket, err := dialSocket(dir, socketFile)
		if err != nil {
			if socket, err = launch(dir, executable); err != nil {
				return nil, fmt.Errorf("cannot start the supervisor: %w", err)
			}
		}
		conn := &Conn{Home: dir, wire: newWire(socket)}
		if err = conn.greet(ctx, options); err == nil && conn.Error == "" {
			return conn, nil
		}
		conn.Close()
		switch {
		case conn.Error != "":
			return nil, errors.New("cannot start the supervisor: " + conn.Error)
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case time.Now().After(deadline):
			return nil, fmt.Errorf("the supervisor does not answer (see %s): %w", filepath.Join(dir, logFile), err)
		}
		time.Sleep(pauses.NextBackOff())
	}
}

func (c *Conn) greet(ctx context.Context, options Options) error {
	defer context.AfterFunc(ctx, c.Close)()
	if err := c.wire.encoder.Encode(options); err != nil {
		return err
	}
	return c.wire.decoder.Decode(&c.Hello)
}

func dialSocket(dir, name string) (*net.UnixConn, error) {
	path := filepath.Join(dir, name)
	if _, err := os.Lstat(path); err != nil {
		return nil, err
	}
	if len(path) > maxSocketPath {
		short, err := os.MkdirTemp("/tmp", "bobbin-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(short)
		link := filepath.Join(short, "socket")
		if err := os.Symlink(path, link); err != nil {
			return nil, err
		}
		path = link
	}
	return net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
}

// launch starts a supervisor that is connected from birth, so it sees even an agent that dies at once.
func launch(dir, executable string) (*net.UnixConn, error) {
	log, err := os.OpenFile(filepath.Join(dir, logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := exec.Command(executable, Subcommand)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.ExtraFiles = dir, []string{"PATH=" + os.Getenv("PATH")}, log, []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of the terminal's signals
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	go cmd.Wait() //nolint:errcheck // its end shows on the connection
	return socketOf(ours)
}

func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "supervisor"), os.NewFile(uintptr(ends[1]), "agent"), nil
}

// Send is safe for concurrent use. If it fails, so does [Conn.Receive].
func (c *Conn) Send(request Request) {
	c.sending.Lock()
	defer c.sending.Unlock()
	if c.wire.encoder.Encode(request) != nil {
		c.Close()
	}
}

// Receive waits for an update. An error means that the supervisor has ended or hung up.
func (c *Conn) Receive() (update Update, err error) {
	err = c.wire.decoder.Decode(&update)
	return update, err
}

// Leave says that no more will be sent. The supervisor hangs up or, if it has no containers, cleans up and exits.
func (c *Conn) Leave() { _ = c.wire.CloseWrite() }

// Close drops the connection.
func (c *Conn) Close() { _ = c.wire.Close() }
