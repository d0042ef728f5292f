package cluster

import (
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

const (
	// Lists and restarts take id order for the order of submission. This bounds how far the two can differ.
	reservedIDLifetime = time.Hour
	// Beyond this a user's oldest id lapses, so a script that never submits locks nobody out.
	maxReservedIDs = 10_000
)

type reservedID struct {
	id       ids.App
	lapsesAt record.Time
}

// ReserveID gives out an id that the caller alone can submit under, once. Only the
// counter is saved, so a load forgets the reservation but never gives the id out again.
func (s *State) ReserveID(by record.Caller) ids.App {
	id, held := s.nextAppID(), s.reservedIDs[by.User]
	s.counters.App = id.Seq
	if len(held) == maxReservedIDs {
		held = held[1:]
	}
	s.reservedIDs[by.User] = append(held, reservedID{id, s.now.Add(reservedIDLifetime)})
	return id
}

// submitReserved uses up the reservation only if the submission is accepted.
func (s *State) submitReserved(by record.Caller, req SubmitRequest) (Submitted, error) {
	id, held := req.Reserved, s.reservedIDs[by.User]
	req.Key = "\x00" + id.String() // no header can hold this, so no other submission has it as its key
	if receipt, repeated := s.receipts.find(by.User, req.Key); repeated {
		if receipt.Digest != req.Digest {
			return Submitted{}, refusal.Conflict.New("id_used", "%s has already been submitted, and differently: ask for a new id", id)
		}
		return Submitted{ID: id, Queue: receipt.Queue}, nil
	}
	at, found := slices.BinarySearchFunc(held, id, func(r reservedID, id ids.App) int { return r.id.Compare(id) })
	if !found || held[at].lapsesAt <= s.now {
		return Submitted{}, refusal.Invalid.New("id_not_reserved",
			"%s is not reserved for %s: ask for a new id, which lasts for %.0f minutes or until the server restarts",
			id, by.User, reservedIDLifetime.Minutes())
	}
	submitted, err := s.submitAs(id, by, req)
	if err == nil {
		s.reservedIDs[by.User] = slices.Delete(held, at, at+1)
	}
	return submitted, err
}

func (s *State) expireReservedIDs() {
	for user, held := range s.reservedIDs {
		if at := slices.IndexFunc(held, func(r reservedID) bool { return r.lapsesAt > s.now }); at >= 0 {
			s.reservedIDs[user] = held[at:]
		} else {
			delete(s.reservedIDs, user)
		}
	}
}
