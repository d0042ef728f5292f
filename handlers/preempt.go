package handlers

import (
	"context"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/handlers/auth"
)

// PreemptContainer takes a container away at once.
func (s *Server) PreemptContainer(ctx context.Context, req PreemptContainerRequestObject) (PreemptContainerResponseObject, error) {
	id, err := ids.ParseContainer(req.ID)
	if err != nil {
		return nil, err
	}
	by := auth.From(ctx).Caller()
	return PreemptContainer204Response{}, s.Engine.Do(ctx, func(state *cluster.State) error { return state.Preempt(by, id) })
}
