package cluster

import (
	"cmp"
	"errors"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/cluster/footprint"
	"github.com/bobbin-cluster/bobbin/core/cluster/receipts"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
)

// ErrOutcomeMissing means that an application that a submission waits for has settled, and
// SubmitRequest.Outcomes does not say how. The driver looks it up and calls again.
var ErrOutcomeMissing = errors.New("the outcome of a settled application is missing")

// SubmitRequest is a submission with what the state needs to know around it.
type SubmitRequest struct {
	Submission record.Submission
	// Reserved is the id to submit under, if the caller has one from [State.ReserveID]. It takes the place of Key.
	Reserved ids.App
	// Key is the idempotency key, if any. Digest tells one submission from another under it.
	Key, Digest string
	// Outcomes holds the outcome of each application in Submission.Earlier that has settled.
	Outcomes map[ids.App]record.FinalStatus
}

// Submitted is the answer to a submission.
type Submitted struct {
	ID    ids.App
	Queue string
}

// ReserveID gives out an id that the caller alone can submit under, once. Only the
// counter is saved, so a load forgets the reservation but never gives the id out again.
func (s *State) ReserveID(by record.Caller) ids.App {
	id := s.nextAppID()
	s.counters.App = id.Seq
	s.receipts.Reserve(by.User, id, s.now)
	return id
}

// Submit accepts an application.
func (s *State) Submit(by record.Caller, req SubmitRequest) (Submitted, error) {
	receipt := record.Receipt{App: s.nextAppID(), User: by.User, Key: req.Key, Digest: req.Digest, At: s.now}
	if req.Reserved != (ids.App{}) {
		receipt.App, receipt.Key = req.Reserved, receipts.KeyFor(req.Reserved)
	}
	earlier, err := s.receipts.Check(receipt)
	if earlier != nil {
		return Submitted{ID: earlier.App, Queue: earlier.Queue}, nil
	}
	if err = cmp.Or(err, s.checkSubmission(by, req)); err != nil {
		return Submitted{}, err
	}
	a, err := s.admit(receipt.App, by, detached(req.Submission))
	if err != nil {
		return Submitted{}, err
	}
	s.changes.batch.Submissions = append(s.changes.batch.Submissions, record.Submitted{App: a.ID, Submission: a.submission})
	s.changes.apps.add(a)
	if receipt.Queue = a.Queue; receipt.Key != "" {
		s.receipts.Add(receipt)
		s.changes.batch.Receipts = append(s.changes.batch.Receipts, receipt)
	}
	s.audit(by, "app.submit", a.ID.String(), "to "+a.Queue)
	s.watchLease(a)
	s.startLifetime(a, a.submission.Lifetime)
	s.startWhenReady(a, req.Outcomes)
	return Submitted{ID: a.ID, Queue: a.Queue}, nil
}

func (s *State) checkSubmission(by record.Caller, req SubmitRequest) error {
	sub := req.Submission
	if limit := s.config.Limits.AppsPerUser; s.holdingsOf(by.User).apps >= limit {
		return refusal.Busy.New("too_many_apps",
			"%s already has %d jobs running or waiting, which is the limit (limits.appsPerUser): wait for one to end", by.User, limit)
	}
	if err := s.checkRoomForSubmission(by.User, footprint.Submission(&sub)); err != nil {
		return err
	}
	for _, id := range sub.Earlier() {
		if _, settled := req.Outcomes[id]; !settled && s.apps[id] == nil {
			return ErrOutcomeMissing
		}
	}
	if sub.Master != nil {
		return protocol.CheckLaunch(&sub.Master.Launch, "the master")
	}
	if len(sub.Earlier()) > 0 || sub.BeginAt != 0 || sub.Held {
		return refusal.Invalid.New("after_needs_master",
			"only a managed master can wait for other applications, a time or a release: add `master`, or wait before submitting")
	}
	return nil
}

// admit passes the submission through its queue's rules, and adds the application if they allow it.
func (s *State) admit(id ids.App, by record.Caller, sub record.Submission) (*app, error) {
	scheduled, err := s.scheduler.Admit(s.appSpec(id, by, sub))
	if err != nil {
		return nil, err
	}
	_, err = s.scheduler.Lifetime(scheduled, sub.Lifetime)
	if err == nil && sub.Master != nil {
		master := *sub.Master
		master.Request, err = s.scheduler.Normalize(scheduled, protocol.Needing(master.Request, &master.Launch), 1, true)
		sub.Master = &master
		err = cmp.Or(err, s.checkTimeLimit(scheduled, &sub, master.Request.TimeLimit))
	}
	if wish, found := protocol.FirstAsk(&sub); found && err == nil {
		_, err = s.checkNewAsk(scheduled, wish)
		err = cmp.Or(err, s.checkTimeLimit(scheduled, &sub, wish.Request.TimeLimit))
	}
	if err != nil {
		s.scheduler.RemoveApp(scheduled)
		return nil, err
	}

	s.counters.App = max(s.counters.App, id.Seq)
	s.sinceLoad.Submitted++
	rec := record.App{
		ID: id, Name: sub.Name, Type: sub.Type, Tags: sub.Tags, User: by.User, Groups: by.Groups,
		Queue: scheduled.Queue(), Priority: scheduled.Priority(), Managed: sub.Master != nil,
		State: record.AppSubmitted, FinalStatus: record.Undefined, SubmittedAt: s.now,
		Tasks: record.TaskCounts{Total: sub.TaskCount, Skipped: min(sub.SkippedTasks, sub.TaskCount)},
		Held:  sub.Held, Needs: slices.Concat(sub.After, sub.AfterEach), RetryOf: sub.RetryOf,
	}
	a := s.addApp(rec, sub, scheduled)
	if len(sub.Exclude) > 0 {
		s.applyPlaces(a)
	}
	return a, nil
}

func (s *State) nextAppID() ids.App { return ids.App{Epoch: s.counters.Epoch, Seq: s.counters.App + 1} }

func (s *State) appSpec(id ids.App, by record.Caller, sub record.Submission) scheduler.AppSpec {
	return scheduler.AppSpec{
		ID: id, Name: sub.Name, User: by.User, Groups: s.withGroups(by).Groups, Admin: by.Admin,
		Queue: sub.Queue, Priority: sub.Priority,
	}
}

// AskVerdict is what would become of an ask.
type AskVerdict struct {
	Queue             string
	Resources         resource.Amounts
	FitsSomeNode      bool
	LargestAllocation resource.Amounts
}

// CheckAsk tries a submission and one of its asks, and keeps neither.
func (s *State) CheckAsk(by record.Caller, sub record.Submission, wish protocol.Ask) (AskVerdict, error) {
	scheduled, err := s.scheduler.Admit(s.appSpec(s.nextAppID(), by, sub))
	if err != nil {
		return AskVerdict{}, err
	}
	defer s.scheduler.RemoveApp(scheduled)
	request, err := s.checkNewAsk(scheduled, wish)
	if err = cmp.Or(err, s.checkTimeLimit(scheduled, &sub, wish.Request.TimeLimit)); err != nil {
		return AskVerdict{}, err
	}
	return AskVerdict{
		Queue:             scheduled.Queue(),
		Resources:         request.Resources,
		FitsSomeNode:      s.scheduler.FitsSomeNode(scheduled, request),
		LargestAllocation: s.scheduler.LargestAllocation(scheduled),
	}, nil
}

// detached returns a copy that shares no memory with a submission. A string from YARN's
// API may be trimmed from a much longer one, all of which it would keep, uncounted.
func detached(original record.Submission) (copied record.Submission) {
	encoded, err := original.MarshalMsg(nil)
	if err == nil {
		_, err = copied.UnmarshalMsg(encoded)
	}
	if err != nil {
		return original // saving it will fail too, and say why
	}
	return copied
}
