package handlers

import (
	"bytes"
	"context"
	"net/http"
	"strings"

	"github.com/coder/websocket"
	"github.com/labstack/echo/v4"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/service"
)

// OpenStream joins a container's owner to its node.
func (s *Server) OpenStream(ctx context.Context, r OpenStreamRequestObject) (OpenStreamResponseObject, error) {
	id, err := ids.ParseContainer(r.ID)
	if err != nil {
		return nil, err
	}
	return nil, s.Service.OpenStream(ctx, caller(ctx), id, protocol.StreamKind(r.Params.Kind), api.OrZero(r.Params.Port), socketOf(ctx))
}

// AnswerStream takes a node's end of a stream.
func (s *Server) AnswerStream(ctx context.Context, r AnswerStreamRequestObject) (AnswerStreamResponseObject, error) {
	return nil, s.Service.AnswerStream(ctx, caller(ctx), r.ID, r.Stream, socketOf(ctx))
}

// socket is a call that may become a WebSocket.
type socket struct {
	call    echo.Context
	conn    *websocket.Conn
	message bytes.Buffer
}

type socketKey struct{}

func socketOf(ctx context.Context) *socket { return ctx.Value(socketKey{}).(*socket) }

// withSocket runs an operation that answers with a WebSocket.
func withSocket(c echo.Context, next echo.HandlerFunc) error {
	s := &socket{call: c}
	c.SetRequest(c.Request().WithContext(context.WithValue(c.Request().Context(), socketKey{}, s)))
	err := next(c)
	if s.conn != nil {
		_ = s.conn.CloseNow() // it may be closed already
	}
	if c.Response().Committed { // by the handshake, whatever came of it
		return nil
	}
	return err
}

func asksForSocket(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get(echo.HeaderUpgrade), "websocket") &&
		strings.Contains(strings.ToLower(r.Header.Get(echo.HeaderConnection)), "upgrade")
}

func (s *socket) Check() error {
	if asksForSocket(s.call.Request()) {
		return nil
	}
	return refusal.Invalid.New("not_websocket", "a stream is a WebSocket, and a call for one reached the server without its Upgrade header. "+
		"A proxy must pass that on: nginx needs `proxy_http_version 1.1;`, `proxy_set_header Upgrade $http_upgrade;` and "+
		"`proxy_set_header Connection $http_connection;`")
}

func (s *socket) Accept() (_ service.StreamEnd, err error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	if s.conn, err = websocket.Accept(s.call.Response(), s.call.Request(), nil); err != nil {
		return nil, refusal.Invalid.New("not_websocket", "%v", err)
	}
	s.conn.SetReadLimit(api.MaxStreamMessageBytes)
	return s, nil
}

func (s *socket) Receive(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, api.StreamSilenceLimit)
	defer cancel()
	_, message, err := s.conn.Reader(ctx)
	if err == nil {
		s.message.Reset()
		_, err = s.message.ReadFrom(message)
	}
	return s.message.Bytes(), err
}

func (s *socket) Send(ctx context.Context, message []byte) error {
	return s.conn.Write(ctx, websocket.MessageBinary, message)
}
