// Package errand does an agent's work on users' directories in other processes.
//
// A thread that waits for a hung mount cannot always be killed, and its process cannot end before it does.
// A worker in that state is left behind, and the agent can still be stopped or restarted.
package errand

import (
	"context"
	"errors"
	"io"

	"github.com/cenkalti/backoff/v5"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/collect"
)

// NewView is [collect.NewView] with the owner's rights.
func (p *Pool) NewView(ctx context.Context, owner account.Account, home, dir string) (*collect.View, error) {
	done, err := p.run(ctx, owner, request{Errand: newView, Home: home, Dir: dir})
	return done.View, err
}

// CopyView is [collect.View.Copy] with the owner's rights.
func (p *Pool) CopyView(ctx context.Context, owner account.Account, view *collect.View) (dir string, err error) {
	done, err := p.run(ctx, owner, request{Errand: copyView, View: view})
	return done.Dir, err
}

func (p *Pool) run(ctx context.Context, owner account.Account, r request) (done reply, err error) {
	err = Persist(ctx, func() (err error) {
		l := p.lease(ctx, owner, func() {})
		defer l.Close()
		done, err = l.call(r)
		return err
	})
	return done, err
}

// Persist repeats work whose worker was killed or could not start, for which no task is to blame.
func Persist(ctx context.Context, work func() error) (err error) {
	const tries = 10 // which take about half a minute
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		if err = work(); errors.Is(err, errWorker) {
			return struct{}{}, err
		}
		return struct{}{}, nil
	}, backoff.WithMaxTries(tries))
	return err
}

// Selection is a [collect.Selection] that a worker holds until it is closed.
type Selection struct {
	*lease
	collect.Found
}

// Select is [collect.Select] with the owner's rights. The context bounds the packing too.
// Its caller is to [Persist] in both.
func (p *Pool) Select(ctx context.Context, owner account.Account, dir string, choice collect.Choice, answered func()) (*Selection, error) {
	l := p.lease(ctx, owner, answered)
	done, err := l.call(request{Errand: selectFiles, Dir: dir, Choice: choice})
	if err != nil {
		l.Close()
		return nil, err
	}
	return &Selection{l, done.Found}, nil
}

// Pack begins [collect.Selection.Pack], and gives up any earlier archive.
func (s *Selection) Pack(all, extras collect.Limit) *Archive {
	all.Reason, extras.Reason = portable(all.Reason), portable(extras.Reason)
	s.send(request{Errand: pack, All: all, Extras: extras})
	return &Archive{from: s.lease}
}

// Archive is read while it is packed.
type Archive struct {
	from *lease
	end  error
	// Outcome is set once all has been read.
	Outcome collect.Outcome
}

func (a *Archive) Read(into []byte) (int, error) {
	for a.end == nil && (a.from.unfinished > 1 || a.from.content.N == 0) {
		switch r, err := a.from.receive(); {
		case err != nil:
			a.end = err
		case r.Done:
			a.Outcome, a.end = r.Outcome, io.EOF
		}
	}
	if a.end != nil {
		return 0, a.end
	}
	n, err := a.from.content.Read(into)
	return n, a.from.explain(err)
}
