package service

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// nodeDialWait is how long a caller waits for the node to dial its end of a stream.
const nodeDialWait = 10 * time.Second

var containerStreams = &limit{64, "too_many_streams", "terminals, commands and forwarded ports open"}

// StreamEnd is the connection to one end of a stream. A call gives up when its context ends.
type StreamEnd interface {
	// Receive returns a message, which is good until the next call.
	Receive(context.Context) ([]byte, error)
	Send(context.Context, []byte) error
}

// StreamCall is a call in progress that is to become one end of a stream.
type StreamCall interface {
	// Check says why it cannot, before a node is troubled.
	Check() error
	Accept() (StreamEnd, error)
}

// waitingStream is a stream whose caller waits for the node.
type waitingStream struct {
	node     string
	lasts    context.Context
	end      context.CancelFunc
	answered chan nodeAnswer
}

type nodeAnswer struct {
	end StreamEnd
	err error
}

// OpenStream joins a container's owner to its node, and returns when either has left. What they say is neither read nor kept.
func (s *Service) OpenStream(ctx context.Context, by *Caller, id ids.Container, kind protocol.StreamKind, port int, call StreamCall) error {
	node, err := s.nodeOfOwnContainer(ctx, by, id)
	if err != nil {
		return err
	}
	if err := call.Check(); err != nil {
		return err
	}
	if (kind == protocol.Forward) != (port != 0) {
		return refusal.Invalid.New("bad_port", "a stream of the kind %s needs a port, and the other kinds take none", protocol.Forward)
	}
	if err := s.inFlight.take(payer(by, containerStreams), 1); err != nil {
		return err
	}
	defer s.inFlight.giveBack(payer(by, containerStreams), 1)

	order := protocol.StreamOrder{ID: rand.Text(), Container: id, Kind: kind, Port: port}
	stream := &waitingStream{node: node, answered: make(chan nodeAnswer, 1)}
	stream.lasts, stream.end = context.WithCancel(ctx)
	defer stream.end()
	s.waitingStreams.Store(order.ID, stream)
	defer s.waitingStreams.Delete(order.ID)
	if err := s.orderStream(ctx, by, node, order); err != nil {
		return err
	}
	defer s.endIfRevoked(ctx, by, node, order)
	nodeEnd, err := stream.awaitNode()
	if err != nil {
		return err
	}
	callerEnd, err := call.Accept()
	if err != nil {
		return err
	}
	var both sync.WaitGroup
	both.Go(func() { stream.pass(callerEnd, nodeEnd) })
	stream.pass(nodeEnd, callerEnd)
	both.Wait()
	return nil
}

func (s *Service) orderStream(ctx context.Context, by *Caller, node string, order protocol.StreamOrder) error {
	return s.Engine.Do(ctx, func(state *cluster.State) error { return state.OrderStream(by.person(), node, order) })
}

// endIfRevoked ends the command of a stream that was cut for its token. The node would take that for a break, and wait for the caller.
func (s *Service) endIfRevoked(ctx context.Context, by *Caller, node string, order protocol.StreamOrder) {
	if order.Revoked = refusal.Unauthenticated.Is(context.Cause(ctx)); order.Revoked && order.Kind == protocol.Exec {
		_ = s.orderStream(context.WithoutCancel(ctx), by, node, order) // failing that, it ends as one that is left alone
	}
}

// nodeOfOwnContainer refuses administrators too: a stream acts under the owner's account.
func (s *Service) nodeOfOwnContainer(ctx context.Context, by *Caller, id ids.Container) (string, error) {
	app, err := s.visibleApp(ctx, by, "openStream", id.App())
	if err != nil {
		return "", err
	}
	if app.User != by.User {
		return "", refusal.Forbidden.New("not_owner", "%s belongs to %s: nobody else can get into its containers, not even an administrator", app.ID, app.User)
	}
	container, err := s.Engine.History().Container(id)
	if err == nil && container.State != record.ContainerRunning && container.State != record.ContainerCompleted {
		err = refusal.Conflict.New("not_started", "%s has yet to start", id)
	}
	return container.Node, err
}

func (w *waitingStream) awaitNode() (StreamEnd, error) {
	select {
	case answer := <-w.answered:
		return answer.end, answer.err
	case <-w.lasts.Done():
		return nil, w.lasts.Err()
	case <-time.After(nodeDialWait):
		return nil, refusal.Unavailable.New("node_silent", "the agent of %s has not answered within %s: try again", w.node, nodeDialWait)
	}
}

func (w *waitingStream) pass(from, to StreamEnd) {
	defer w.end()
	for {
		message, err := from.Receive(w.lasts)
		if err != nil || to.Send(w.lasts, message) != nil {
			return
		}
	}
}

// AnswerStream gives a waiting caller the node's end of its stream, and returns when the stream has ended.
// If the node's call cannot be accepted, the caller is told why.
func (s *Service) AnswerStream(ctx context.Context, by *Caller, node, id string, call StreamCall) error {
	if _, err := by.asNode("answerStream", node); err != nil {
		return err
	}
	found, _ := s.waitingStreams.Load(id)
	stream, waits := found.(*waitingStream)
	if !waits || stream.node != node || !s.waitingStreams.CompareAndDelete(id, stream) {
		return refusal.NotFound.New("unknown_stream", "nobody waits for %s to answer the stream %q", node, id)
	}
	end, err := call.Accept()
	if stream.answered <- (nodeAnswer{end, err}); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, stream.end)()
	<-stream.lasts.Done()
	return nil
}
