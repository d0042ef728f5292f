package cluster

import (
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// AddKey makes the key the one that signs. Earlier keys retire by retireBy, unless that is zero.
func (s *State) AddKey(by record.Caller, key record.Key, retireBy record.Time) {
	s.credentials.AddKey(key, retireBy, s.now)
	s.saveCredentials()
	s.audit(by, "key.rotate", key.ID, "")
}

// SetCA keeps the server's own certificate authority.
func (s *State) SetCA(by record.Caller, pem []byte) {
	s.credentials.CA = pem
	s.saveCredentials()
	s.audit(by, "ca.replace", "server", "")
}

// AddToken records a token as good until it expires or is revoked.
func (s *State) AddToken(by record.Caller, token record.Token) error {
	if token.ReplacesNode != "" {
		if _, err := s.namedNode(token.ReplacesNode); err != nil {
			return err
		}
	}
	if err := s.credentials.AddToken(token, s.now); err != nil {
		return err
	}
	s.saveCredentials()
	s.audit(by, "token.create", token.ID, describeToken(token))
	return nil
}

// RevokeToken ends a token.
func (s *State) RevokeToken(by record.Caller, id string) error {
	token, err := s.credentials.RevokeToken(by, id, s.now)
	if err != nil {
		return err
	}
	s.saveCredentials()
	s.audit(by, "token.revoke", id, describeToken(token))
	return nil
}

func describeToken(token record.Token) string {
	if token.ReplacesNode != "" {
		return token.Role + " in place of " + token.ReplacesNode
	}
	return strings.TrimSpace(token.Role + " " + token.User)
}

// BeginSession gives a browser the rights of a token for a while.
func (s *State) BeginSession(id, tokenID string, lifetime time.Duration) {
	s.credentials.BeginSession(id, record.Session{TokenID: tokenID, ExpiresAt: s.now.Add(lifetime)}, s.now)
	s.saveCredentials()
}

// EndSession signs a browser out.
func (s *State) EndSession(id string) {
	s.credentials.EndSession(id, s.now)
	s.saveCredentials()
}

func (s *State) saveCredentials() {
	s.changes.batch.Credentials = new(record.Credentials(s.credentials))
}
