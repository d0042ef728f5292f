package handlers

import (
	"cmp"
	"context"
	"slices"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/handlers/auth"
	"github.com/bobbin-cluster/bobbin/handlers/certs"
)

// CreateToken issues an admin, user, monitor or join token.
func (s *Server) CreateToken(ctx context.Context, req CreateTokenRequestObject) (CreateTokenResponseObject, error) {
	issued, err := s.IssueToken(ctx, auth.From(ctx).Caller(), *req.Body)
	if err == nil { // a token that ended while the call waited must leave no heir
		_, err = s.Authority.Verify(auth.From(ctx).Token)
	}
	return CreateToken201JSONResponse(issued), err
}

// IssueToken saves and signs a token. The server's own have no caller.
func (s *Server) IssueToken(ctx context.Context, by record.Caller, wish api.TokenRequest) (api.IssuedToken, error) {
	role, lifetime := auth.Role(wish.Role), auth.PersonLifetime
	isPersonal := role == auth.Admin || role == auth.User
	switch {
	case isPersonal && wish.User == "":
		return api.IssuedToken{}, refusal.Invalid.New("invalid_request", "user is required for the role %s", role)
	case !isPersonal && (wish.User != "" || len(wish.Groups) > 0):
		return api.IssuedToken{}, refusal.Invalid.New("invalid_request", "a %s token is nobody's: leave out user and groups", role)
	case role == auth.Join:
		lifetime = auth.JoinLifetime
	}
	token := auth.NewToken(role, wish.User, wish.Groups, s.Authority.Now(), cmp.Or(duration(wish.ValidForMs), lifetime))
	if err := s.Engine.Do(ctx, func(state *cluster.State) error { return state.AddToken(by, token) }); err != nil {
		return api.IssuedToken{}, err
	}
	text, err := s.Authority.Sign(token)
	return api.IssuedToken{Token: text, Info: tokenToWire(token)}, err
}

// ListTokens lists the tokens that are good. A user sees only their own.
func (s *Server) ListTokens(ctx context.Context, req ListTokensRequestObject) (ListTokensResponseObject, error) {
	by, saved, now, p := auth.From(ctx).Caller(), s.Engine.Credentials(), s.Authority.Now(), req.Params
	var tokens []record.Token
	for id, token := range saved.Tokens {
		matches := id > api.OrZero(p.Page) && (p.User == nil || *p.User == token.User)
		if matches && (by.Admin || by.User == token.User) && auth.IsGood(saved, token, now) {
			tokens = append(tokens, token)
		}
	}
	slices.SortFunc(tokens, func(a, b record.Token) int { return cmp.Compare(a.ID, b.ID) })
	tokens, next := cutPage(tokens, pageSize(p.Limit), func(token record.Token) string { return token.ID })
	return ListTokens200JSONResponse{Tokens: all(tokens, tokenToWire), NextPage: next}, nil
}

// RevokeToken makes a token stop working.
func (s *Server) RevokeToken(ctx context.Context, req RevokeTokenRequestObject) (RevokeTokenResponseObject, error) {
	return RevokeToken204Response{}, s.changeAccess(ctx, func(state *cluster.State) error {
		return state.RevokeToken(auth.From(ctx).Caller(), req.ID)
	})
}

// RotateKey signs with a new key from now on. If that ends every token at once, none pins
// the server's CA any more, and it is replaced too: whatever leaked the keys held it as well.
func (s *Server) RotateKey(ctx context.Context, req RotateKeyRequestObject) (RotateKeyResponseObject, error) {
	by, key := auth.From(ctx).Caller(), auth.NewKey(s.Authority.Now())
	var retireBy record.Time
	if after := req.Body.RetireAfterMs; after != nil {
		retireBy = key.CreatedAt.Add(duration(*after))
	}
	ca, err := certs.NewCA()
	if err != nil {
		return nil, err
	}
	return RotateKey200JSONResponse{ID: key.ID, CreatedAt: key.CreatedAt.UTC()}, s.changeAccess(ctx, func(state *cluster.State) error {
		if state.AddKey(by, key, retireBy); retireBy == key.CreatedAt {
			state.SetCA(by, ca)
		}
		return nil
	})
}

// changeAccess sees a change through even if its caller goes, so that AccessChanged hears of it.
func (s *Server) changeAccess(ctx context.Context, change func(*cluster.State) error) error {
	if err := s.Engine.Do(context.WithoutCancel(ctx), change); err != nil {
		return err
	}
	s.AccessChanged()
	return nil
}

func tokenToWire(t record.Token) api.Token {
	return api.Token{
		ID: t.ID, Role: api.TokenRole(t.Role), User: t.User, Groups: t.Groups,
		CreatedAt: t.CreatedAt.UTC(), ExpiresAt: t.ExpiresAt.UTC(),
	}
}
