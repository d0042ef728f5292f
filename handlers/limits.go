package handlers

import (
	"io"
	"net/http"
	"sync"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/handlers/auth"
	"github.com/bobbin-cluster/bobbin/handlers/contract"
)

// What one caller may have in flight. Parked calls and streams count apart from working calls,
// so that someone who watches many applications can still kill one.
const (
	maxWorkingCalls = 128
	maxParkedCalls  = 1024
	maxBodyBytes    = 4 * maxJSONBytes
)

// account is one limit of one caller. All of a person's tokens share their accounts.
type account struct {
	limit   *limit
	role    auth.Role
	name    string
	attempt ids.Attempt
}

type limit struct {
	most       int64
	code, unit string
}

var (
	workingCalls = &limit{maxWorkingCalls, "too_many_calls", "calls in flight"}
	parkedCalls  = &limit{maxParkedCalls, "too_many_parked_calls", "waiting calls and open streams"}
	bodyBytes    = &limit{maxBodyBytes, "too_many_bytes", "bytes of JSON in flight"}
)

// ledger counts what each caller has in flight. The zero value is empty.
type ledger struct {
	mu   sync.Mutex
	held map[account]int64
}

func (l *ledger) take(a account, amount int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held[a]+amount > a.limit.most {
		return refusal.Busy.New(a.limit.code, "one caller may have %d %s: try again when some are answered", a.limit.most, a.limit.unit)
	}
	if l.held == nil {
		l.held = map[account]int64{}
	}
	l.held[a] += amount
	return nil
}

func (l *ledger) giveBack(a account, amount int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held[a] -= amount; l.held[a] == 0 {
		delete(l.held, a)
	}
}

// admit counts a call against its caller's limits until leave is called.
func (s *Server) admit(op *contract.Operation, id *auth.Identity, r *http.Request) (leave func(), err error) {
	calls := payer(id, workingCalls)
	calls.attempt = id.Attempt // a user may run thousands of masters, each with a call in flight
	if op.Streams || r.URL.RawQuery != "" && r.URL.Query().Has("waitMs") {
		calls.limit = parkedCalls
	}
	if err := s.inFlight.take(calls, 1); err != nil {
		return nil, err
	}
	return func() { s.inFlight.giveBack(calls, 1) }, nil
}

// meteredBody charges its bytes to an account as they arrive, until close is called.
type meteredBody struct {
	io.Reader
	ledger  *ledger
	account account
	charged int64
}

func (b *meteredBody) Read(into []byte) (int, error) {
	n, err := b.Reader.Read(into)
	if refused := b.ledger.take(b.account, int64(n)); refused != nil {
		return 0, refused
	}
	b.charged += int64(n)
	return n, err
}

func (b *meteredBody) close() { b.ledger.giveBack(b.account, b.charged) }

func payer(id *auth.Identity, l *limit) account {
	switch id.Role {
	case auth.Node:
		return account{limit: l, role: auth.Node, name: id.Node}
	case auth.Join, auth.Monitor:
		return account{limit: l, role: id.Role, name: id.TokenID}
	default:
		return account{limit: l, role: auth.User, name: id.User}
	}
}
