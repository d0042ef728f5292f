package client

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

// refusalPause is what the server says in Retry-After, which a stream has no place for.
const refusalPause = time.Second

var errNoAnswer = errors.New("a message on the call stream is no answer")

// callStream is the caller's end of what openapi.yaml describes under streamHeartbeats.
type callStream[Reply any] struct {
	socket *Socket
	server int    // among the client's
	token  string // that its calls carry
	close  func()

	awaited atomic.Uint64      // the number of the last call
	answers chan answer[Reply] // holds only the latest
	ended   context.Context    // its cause says why
}

type answer[Reply any] struct {
	number uint64
	reply  Reply
	err    error
}

func dialCallStream[Reply any](ctx, lasts context.Context, c *Client, upgrade Upgrade) (*callStream[Reply], error) {
	wait, token := c.timeouts(), c.Token()
	ctx, cancel := context.WithTimeout(ctx, wait.connect+wait.pingTimeout)
	defer cancel()
	socket, err := c.DialSocket(ctx, upgrade, wait.pingAfter)
	if err != nil {
		return nil, err
	}
	socket.pingWhenSilent(wait.pingTimeout)
	socket.SetReadLimit(-1) // as for a plain reply
	ended, end := context.WithCancelCause(context.Background())
	s := &callStream[Reply]{socket: socket, server: int(c.current.Load()), token: token, answers: make(chan answer[Reply], 1), ended: ended}
	lasts, s.close = context.WithCancel(lasts)
	context.AfterFunc(lasts, func() { _ = socket.CloseNow() }) // it may be closed already
	go func() {
		defer s.close()
		var err error
		for err == nil {
			err = s.receive()
		}
		end(err)
	}()
	return s, nil
}

func (s *callStream[Reply]) await(ctx context.Context, number uint64) (a answer[Reply], _ error) {
	for a.number != number {
		select {
		case a = <-s.answers:
		case <-ctx.Done():
			return a, ctx.Err()
		case <-s.ended.Done():
			if len(s.answers) == 0 { // the server hangs up after refusing a token
				return a, fmt.Errorf("the call stream broke: %w", context.Cause(s.ended))
			}
		}
	}
	return a, nil
}

// receive reads one answer, and drops it if its call has been given up.
func (s *callStream[Reply]) receive() error {
	_, reader, err := s.socket.Reader(context.Background())
	if err != nil {
		return err
	}
	message := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(message)
	message.Reset()
	if _, err := message.ReadFrom(reader); err != nil {
		return err
	}
	if message.Len() < api.CallNumberBytes+api.CallStatusBytes {
		return errNoAnswer
	}
	a := answer[Reply]{number: binary.BigEndian.Uint64(message.Next(api.CallNumberBytes))}
	if a.number != s.awaited.Load() {
		return nil
	}
	if err := a.decode(int(binary.BigEndian.Uint16(message.Next(api.CallStatusBytes))), message.Bytes()); err != nil {
		return fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	select {
	case <-s.answers:
	default:
	}
	s.answers <- a
	return nil
}

func (a *answer[Reply]) decode(status int, body []byte) error {
	if status == http.StatusOK {
		return json.Unmarshal(body, &a.reply)
	}
	problem := &api.Problem{Status: status}
	if a.err = problem; Repeatable(problem) {
		a.err = &postponed{error: problem, wait: refusalPause}
	}
	return json.Unmarshal(body, problem)
}
