package handlers

import (
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/handlers/auth"
	"github.com/bobbin-cluster/bobbin/handlers/contract"
)

// guard returns what stands before an operation. It reads nothing of the body,
// so a call that is turned away here has cost next to nothing.
func (s *Server) guard(op *contract.Operation) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		if len(op.Roles) == 0 {
			return next
		}
		return func(c echo.Context) error {
			r := c.Request()
			id, err := s.authorize(op, r)
			if err != nil {
				return err
			}
			if err := op.CheckParameters(r, c.Param); err != nil {
				return err
			}
			if err := s.checkUploadSize(op, r); err != nil {
				return err
			}
			leave, err := s.admit(op, id, r)
			if err != nil {
				return err
			}
			defer leave()
			defer holdConnection(r.Context())()
			c.Set(operationKey, op)
			c.SetRequest(r.WithContext(auth.With(r.Context(), id)))
			if op.Streams {
				defer s.cutWhenRefused(c, id.Token)()
				return stream(op, c, next)
			}
			return next(c)
		}
	}
}

func (s *Server) authorize(op *contract.Operation, r *http.Request) (*auth.Identity, error) {
	scheme, token, _ := strings.Cut(r.Header.Get(echo.HeaderAuthorization), " ")
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return nil, refusal.Unauthenticated.New("no_token", "the call has no token: add the header `Authorization: Bearer TOKEN`")
	}
	id, err := s.Authority.Verify(strings.TrimSpace(token))
	if err != nil {
		return nil, err
	}
	if !slices.Contains(op.Roles, string(id.Role)) {
		return nil, refusal.Forbidden.New("wrong_role", "%s %s needs a token with the role %s, and this one has the role %s",
			op.Method, op.Path, strings.Join(op.Roles, " or "), id.Role)
	}
	return id, nil
}
