package handlers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/labstack/echo/v4"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

const retryAfterSeconds = "1"

var statusOfKind = map[refusal.Kind]int{
	refusal.Invalid:         http.StatusBadRequest,
	refusal.Unauthenticated: http.StatusUnauthorized,
	refusal.Forbidden:       http.StatusForbidden,
	refusal.NotFound:        http.StatusNotFound,
	refusal.Conflict:        http.StatusConflict,
	refusal.Gone:            http.StatusGone,
	refusal.TooLarge:        http.StatusRequestEntityTooLarge,
	refusal.Busy:            http.StatusTooManyRequests,
	refusal.Unavailable:     http.StatusServiceUnavailable,
}

// refuse answers every failed call, with problem details.
func (s *Server) refuse(err error, c echo.Context) {
	reply := c.Response()
	if reply.Committed {
		// Breaking the connection is the only way left to show that the reply is not whole.
		panic(http.ErrAbortHandler)
	}
	problem := problemOf(err, c.Request())
	switch problem.Status {
	case http.StatusUnauthorized:
		reply.Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		reply.Header().Set(echo.HeaderRetryAfter, retryAfterSeconds)
	case http.StatusInternalServerError:
		s.Log.Error("call failed", "method", c.Request().Method, "path", c.Path(), "error", err)
	}
	reply.Header().Set(echo.HeaderContentType, "application/problem+json")
	_ = c.JSON(problem.Status, problem) // a caller that has gone needs no answer
}

func problemOf(err error, r *http.Request) api.Problem {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return problem(statusOfKind[refused.Kind], refused.Code, "%s", refused.Detail)
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return problem(http.StatusRequestEntityTooLarge, "body_too_large",
			"the body is above the limit of %d MiB: send less in each call, or upload it as a file", tooLarge.Limit>>20)
	}
	switch {
	case errors.Is(err, echo.ErrNotFound):
		return problem(http.StatusNotFound, "unknown_path", "the API has no path %.200q: /openapi.yaml lists them all", r.URL.Path)
	case errors.Is(err, echo.ErrMethodNotAllowed):
		return problem(http.StatusMethodNotAllowed, "wrong_method", "%.200q does not take %.20s: the Allow header lists what it takes", r.URL.Path, r.Method)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return problem(http.StatusRequestTimeout, "too_slow", "the body did not arrive in time: send it again")
	case errors.Is(err, context.Canceled), r.Context().Err() != nil:
		return problem(http.StatusServiceUnavailable, "interrupted", "the server is stopping, or the call was given up: send it again")
	}
	if rejected, ok := errors.AsType[*echo.HTTPError](err); ok {
		return problem(rejected.Code, "invalid_request", "%v", rejected.Message)
	}
	return problem(http.StatusInternalServerError, "internal", "the server failed, and its log says why")
}

func problem(status int, code, format string, args ...any) api.Problem {
	return api.Problem{Status: status, Title: http.StatusText(status), Code: code, Detail: fmt.Sprintf(format, args...)}
}
