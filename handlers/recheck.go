package handlers

import (
	"context"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/bobbin-cluster/bobbin/core/pause"
)

// recheckInterval is how long a stream can outlast its token.
const recheckInterval = time.Second

// cutWhenRefused breaks off a stream once its token is revoked, retired or expired, with that refusal as the cause.
// Call stop before the handler returns.
func (s *Server) cutWhenRefused(c echo.Context, token string) (stop func()) {
	ctx, cancel := context.WithCancelCause(c.Request().Context())
	c.SetRequest(c.Request().WithContext(ctx))
	w := c.Response().Writer
	recheck := func() {
		if _, err := s.Authority.Verify(token); err != nil {
			cancel(err)
			setDeadlines(w, time.Now()) // it may be waiting for its caller, and not for the context
		}
	}
	var checker sync.WaitGroup
	checking, endChecks := context.WithCancel(context.Background())
	checker.Go(func() { pause.Every(checking, recheckInterval, recheck) })
	return func() {
		endChecks() // the call's context stays, for a refusal that has yet to be written
		checker.Wait()
	}
}
