// Package keyring changes the keys, tokens and browser sessions that are good.
package keyring

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

const (
	maxTokens = 50_000
	// maxSessions is how many browsers one token may have signed in. One more ends its oldest.
	maxSessions = 32
)

// Keyring replaces each list or map that it changes, because requests are checked against the old one without a lock.
// Whatever has expired is left out of the new one.
type Keyring record.Credentials

// AddKey makes the key the one that signs. Earlier keys retire by retireBy, unless that is zero.
func (k *Keyring) AddKey(key record.Key, retireBy, now record.Time) {
	var keys []record.Key
	for _, old := range k.Keys {
		old.RetiresAt = record.Earlier(old.RetiresAt, retireBy)
		if !old.HasRetired(now) {
			keys = append(keys, old)
		}
	}
	keys = append(keys, key)
	k.Keys = keys
}

// AddToken records a token as good until it expires or is revoked.
func (k *Keyring) AddToken(token record.Token, now record.Time) error {
	tokens := k.unexpiredTokens(now)
	if len(tokens) >= maxTokens {
		return refusal.TooLarge.New("too_many_tokens", "%d tokens are good, which is the limit: revoke some", maxTokens)
	}
	tokens[token.ID], k.Tokens = token, tokens
	return nil
}

// RevokeToken ends a token, and returns it. Only an administrator can revoke another's, or learn that it exists.
func (k *Keyring) RevokeToken(by record.Caller, id string, now record.Time) (record.Token, error) {
	tokens := k.unexpiredTokens(now)
	token, found := tokens[id]
	if !found || !by.ActsFor(token.User) {
		return record.Token{}, refusal.NotFound.New("unknown_token", "there is no token %q: `bobbin token list` shows those that are good", id)
	}
	delete(tokens, id)
	k.Tokens = tokens
	return token, nil
}

// BeginSession gives a browser the rights of a token.
func (k *Keyring) BeginSession(id string, session record.Session, now record.Time) {
	k.EndSession(id, now)
	others := slices.DeleteFunc(slices.Collect(maps.Keys(k.Sessions)), func(other string) bool { return k.Sessions[other].TokenID != session.TokenID })
	if len(others) >= maxSessions {
		delete(k.Sessions, slices.MinFunc(others, func(a, b string) int {
			return cmp.Or(cmp.Compare(k.Sessions[a].ExpiresAt, k.Sessions[b].ExpiresAt), cmp.Compare(a, b))
		}))
	}
	k.Sessions[id] = session
}

// EndSession signs a browser out.
func (k *Keyring) EndSession(id string, now record.Time) {
	k.Sessions = copyWithout(k.Sessions, func(other string, s record.Session) bool { return other == id || s.ExpiresAt <= now })
}

func (k *Keyring) unexpiredTokens(now record.Time) map[string]record.Token {
	return copyWithout(k.Tokens, func(_ string, t record.Token) bool { return t.HasExpired(now) })
}

func copyWithout[V any](all map[string]V, drop func(string, V) bool) map[string]V {
	kept := maps.Collect(maps.All(all))
	maps.DeleteFunc(kept, drop)
	return kept
}
