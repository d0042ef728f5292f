package errand

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/spawn"
)

// idleLife is how long a worker waits for another errand. Starting one costs as much as several short tasks.
const idleLife = 10 * time.Second

var errWorker = errors.New("the agent's process for reading files has failed")

// Pool starts workers as they are needed. Each runs one errand at a time, so a hung mount holds up no other.
type Pool struct {
	ctx  context.Context
	args []string
	idle chan *process
}

// NewPool takes the arguments under which this program calls [RunIfWorker]. Idle workers end with the context.
func NewPool(ctx context.Context, args ...string) *Pool {
	return &Pool{ctx: ctx, args: args, idle: make(chan *process)}
}

// process is the agent's end of a worker.
type process struct {
	requests *gob.Encoder
	replies  *gob.Decoder
	content  io.LimitedReader // what follows the latest reply
	hangUp   func()           // ends it, as soon as the kernel lets it
	exited   chan struct{}
}

func (p *Pool) start() (*process, error) {
	cmd := exec.Command(spawn.OwnProgram(), p.args...)
	cmd.Args[0], cmd.Dir = contain.WorkerName, "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a Ctrl-C is for the agent, which still hands in results
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(out)
	w := &process{
		requests: gob.NewEncoder(in), replies: gob.NewDecoder(buffered), content: io.LimitedReader{R: buffered},
		hangUp: func() { _, _ = in.Close(), out.Close() }, exited: make(chan struct{}),
	}
	go func() {
		defer close(w.exited)
		_ = cmd.Wait() // whoever waits for a reply finds out
	}()
	return w, nil
}

func (p *Pool) offer(w *process) {
	select {
	case p.idle <- w:
		return
	case <-time.After(idleLife):
	case <-w.exited:
	case <-p.ctx.Done():
	}
	w.hangUp()
}

// lease is the use of a worker, until it is closed or its context ends.
type lease struct {
	*process
	ctx        context.Context
	owner      account.Account
	answered   func()
	unfinished int   // requests
	broken     error // why the worker is of no more use
	// Close gives the worker back.
	Close func()
}

func (p *Pool) lease(ctx context.Context, owner account.Account, answered func()) *lease {
	l := &lease{ctx: ctx, owner: owner, answered: answered, Close: func() {}}
	select {
	case l.process = <-p.idle:
	default:
		if l.process, l.broken = p.start(); l.broken != nil {
			return l
		}
	}
	keep := context.AfterFunc(ctx, l.hangUp)
	l.Close = func() {
		if keep() && l.unfinished == 0 && l.broken == nil {
			go p.offer(l.process)
		} else {
			l.hangUp()
		}
	}
	return l
}

func (l *lease) call(r request) (reply, error) {
	for l.send(r); ; {
		if last, err := l.receive(); last.Done || err != nil {
			return last, err
		}
	}
}

func (l *lease) send(r request) {
	r.Owner = l.owner
	if l.unfinished++; l.broken == nil {
		l.broken = l.requests.Encode(r)
	}
}

// receive returns the next reply to the latest request.
func (l *lease) receive() (reply, error) {
	for l.broken == nil {
		var r reply
		if _, l.broken = io.Copy(io.Discard, &l.content); l.broken == nil {
			l.broken = l.replies.Decode(&r)
		}
		isLatest := l.unfinished == 1
		if l.content.N = r.Bytes; r.Done {
			l.unfinished--
		}
		if l.answered(); isLatest && l.broken == nil {
			return r, r.Err
		}
	}
	return reply{}, l.explain(l.broken)
}

// explain never returns [io.EOF], so that a worker's death cannot pass for the end of an archive.
func (l *lease) explain(err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(l.ctx.Err(), fmt.Errorf("%w: %v", errWorker, err)) //nolint:errorlint // see above
}
