package ui

import (
	"crypto/sha256"
	"sync"
	"time"
)

// maxTickets is how many tickets one token may have. One more ends its oldest.
const maxTickets = 32

// tickets lets secrets stand for a token for a while. It keeps only their hashes.
type tickets struct {
	lifetime time.Duration

	mu   sync.Mutex
	held map[ticketKey]ticket
}

type ticketKey [sha256.Size]byte

type ticket struct {
	token     string
	expiresAt time.Time
}

func newTickets(lifetime time.Duration) *tickets {
	return &tickets{lifetime: lifetime, held: map[ticketKey]ticket{}}
}

func keyOf(secret string) ticketKey { return sha256.Sum256([]byte(secret)) }

func (t *tickets) issue(secret, token string) (expiresAt time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.makeRoom(token)
	expiresAt = time.Now().Add(t.lifetime)
	t.held[keyOf(secret)] = ticket{token, expiresAt}
	return expiresAt
}

func (t *tickets) makeRoom(token string) {
	var oldest ticketKey
	count, now := 0, time.Now()
	for key, held := range t.held {
		switch {
		case !now.Before(held.expiresAt):
			delete(t.held, key)
		case held.token == token:
			if count++; count == 1 || held.expiresAt.Before(t.held[oldest].expiresAt) {
				oldest = key
			}
		}
	}
	if count >= maxTickets {
		delete(t.held, oldest)
	}
}

// read returns the token that a secret stands for.
func (t *tickets) read(secret string) (token string, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.held[keyOf(secret)].redeem()
}

// take is read for the last time.
func (t *tickets) take(secret string) (token string, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := keyOf(secret)
	defer delete(t.held, key)
	return t.held[key].redeem()
}

func (t ticket) redeem() (token string, ok bool) { return t.token, time.Now().Before(t.expiresAt) }
