package handlers

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/handlers/auth"
	"github.com/bobbin-cluster/bobbin/handlers/contract"
	"github.com/bobbin-cluster/bobbin/handlers/yarnrest"
)

// native implements [yarnrest.Native] with the very checks that the contract's operations pass.
type native struct {
	server     *Server
	bodies     *binder
	operations map[string]*contract.Operation
}

// routeYARN adds YARN's REST API to a router that has its binder.
func (s *Server) routeYARN(router *echo.Echo, operations []*contract.Operation) {
	n := &native{server: s, bodies: router.Binder.(*binder), operations: map[string]*contract.Operation{}}
	for _, op := range operations {
		n.operations[op.ID] = op
	}
	handler := echo.WrapHandler(yarnrest.New(n, s.Engine, s.Version))
	for _, path := range []string{yarnrest.Probe, yarnrest.Root, yarnrest.Root + "/*"} {
		router.Any(path, handler)
	}
}

func (n *native) Admit(operation string, r *http.Request) (id *auth.Identity, leave func(), err error) {
	op := n.operations[operation]
	if id, err = n.server.authorize(op, r); err == nil {
		leave, err = n.server.admit(op, id, r)
	}
	return id, leave, err
}

func (n *native) ReadBody(w http.ResponseWriter, r *http.Request, decode func([]byte) error) error {
	return n.bodies.read(w, r, decode)
}

func (n *native) Submit(ctx context.Context, id ids.App, given api.Submission) error {
	wire, err := checked(n.operations["submitApp"], given)
	if err != nil {
		return err
	}
	request := cluster.SubmitRequest{Reserved: id}
	if request.Submission, err = submissionFromWire(wire); err != nil {
		return err
	}
	request.Submission.MayBePlain = true
	if request.Digest, err = digestOf(wire); err != nil {
		return err
	}
	_, err = n.server.Engine.Submit(ctx, auth.From(ctx).Caller(), request)
	return err
}

func (n *native) Update(ctx context.Context, id ids.App, given api.AppUpdate) (api.App, error) {
	update, err := checked(n.operations["updateApp"], given)
	if err != nil {
		return api.App{}, err
	}
	reply, err := n.server.UpdateApp(ctx, UpdateAppRequestObject{ID: id.String(), Body: update})
	if err != nil {
		return api.App{}, err
	}
	return api.App(reply.(UpdateApp200JSONResponse).AppReplyJSONResponse), nil
}

func (n *native) Explain(err error, r *http.Request) api.Problem {
	problem := problemOf(err, r)
	if problem.Status == http.StatusInternalServerError {
		n.server.Log.Error("call failed", "call", r.Pattern, "error", err)
	}
	return problem
}

// checked holds a translated body to the operation's schema.
func checked[T any](op *contract.Operation, body T) (*T, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	decoded := new(T)
	return decoded, op.Decode(text, decoded)
}
