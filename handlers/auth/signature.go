package auth

import (
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// maxRemembered holds a token for each node and master of the largest cluster.
const maxRemembered = 32_768

// signatureMemory holds the tokens whose signatures were good. Nodes and masters send the
// same one with every call, and reading it afresh was a tenth of a busy server's work.
type signatureMemory struct {
	once   sync.Once
	tokens *lru.Cache[string, signed]
}

type signed struct {
	claims *claims
	keyID  string
}

// read returns the claims of a token that one of the keys signed and has not retired, and that key's id.
func (a *Authority) read(text string, keys []record.Key, now time.Time) (*claims, string, error) {
	m := &a.memory
	m.once.Do(func() { m.tokens, _ = lru.New[string, signed](maxRemembered) }) // only a size below 1 fails
	if token, known := m.tokens.Get(text); known {
		_, err := secret(keys, token.keyID, now)
		return token.claims, token.keyID, err
	}
	token := signed{claims: &claims{}}
	_, err := parser.ParseWithClaims(text, token.claims, func(parsed *jwt.Token) (any, error) {
		token.keyID, _ = parsed.Header[keyIDHeader].(string)
		return secret(keys, token.keyID, now)
	})
	if err == nil {
		m.tokens.Add(text, token)
	}
	return token.claims, token.keyID, err
}
