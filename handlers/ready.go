package handlers

import (
	"context"
	"errors"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// enginePatience is how long the engine may take to answer before the server counts as not ready.
const enginePatience = 5 * time.Second

// GetReadiness needs no token, so it names the trouble only by its code.
func (s *Server) GetReadiness(context.Context, GetReadinessRequestObject) (GetReadinessResponseObject, error) {
	err := s.probeEngine()
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return nil, refusal.Unavailable.New(refused.Code, "the server is not ready: its log says why")
	} else if err != nil {
		return nil, refusal.Unavailable.New("stalled", "the server has saved nothing for %s: look at its disk", enginePatience)
	}
	return GetReadiness200TextResponse("ok"), nil
}

// probeEngine makes one call at a time, however many are asking.
func (s *Server) probeEngine() error {
	_, err, _ := s.probes.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), enginePatience)
		defer cancel()
		return nil, s.Engine.Do(ctx, func(*cluster.State) error { return nil })
	})
	return err
}
