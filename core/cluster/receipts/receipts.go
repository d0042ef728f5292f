// Package receipts lets a submission be repeated without harm: under an idempotency key, or under an id that was reserved for it.
package receipts

import (
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

const (
	receiptLifetime = 24 * time.Hour
	maxReceipts     = 100_000
	// Lists and restarts take id order for the order of submission. This bounds how far the two can differ.
	reservationLifetime = time.Hour
	// Beyond this a user's oldest id lapses, so a script that never submits locks nobody out.
	maxReservations = 10_000
)

// Book remembers recent submissions by their keys, and the ids that are yet to be used.
type Book struct {
	byKey       map[userKey]*record.Receipt
	oldestFirst []*record.Receipt
	reserved    map[string][]reservation // by user, oldest first
}

type userKey struct{ user, key string }

type reservation struct {
	id       ids.App
	lapsesAt record.Time
}

// NewBook returns one with the saved receipts, which are in the order of their ids. Reservations are not saved.
func NewBook(saved []record.Receipt) *Book {
	b := &Book{byKey: map[userKey]*record.Receipt{}, reserved: map[string][]reservation{}}
	for _, receipt := range saved {
		b.Add(receipt)
	}
	return b
}

// Reserve keeps an id, which is above all earlier ones, for one submission of the user.
func (b *Book) Reserve(user string, id ids.App, now record.Time) {
	held := b.reserved[user]
	if len(held) == maxReservations {
		held = held[1:]
	}
	b.reserved[user] = append(held, reservation{id, now.Add(reservationLifetime)})
}

// KeyFor returns the key of a submission under a reserved id. No header can hold it, so no other submission has it.
func KeyFor(reserved ids.App) string { return "\x00" + reserved.String() }

// Check takes the receipt that a submission would get, and returns the earlier one if it is a repeat.
// It refuses a key that was used for something else, and an id that is not the user's to use.
func (b *Book) Check(r record.Receipt) (earlier *record.Receipt, err error) {
	earlier, isReserved := b.byKey[userKey{r.User, r.Key}], r.Key == KeyFor(r.App)
	switch at, found := b.reservationOf(&r); {
	case earlier != nil && earlier.Digest != r.Digest && isReserved:
		return nil, refusal.Conflict.New("id_used", "%s has already been submitted, and differently: ask for a new id", r.App)
	case earlier != nil && earlier.Digest != r.Digest:
		return nil, refusal.Conflict.New("idempotency_key_reused",
			"the Idempotency-Key %q belongs to %s, which was submitted differently: use a new key", r.Key, earlier.App)
	case earlier == nil && isReserved && (!found || b.reserved[r.User][at].lapsesAt <= r.At):
		return nil, refusal.Invalid.New("id_not_reserved",
			"%s is not reserved for %s: ask for a new id, which lasts for %.0f minutes or until the server restarts",
			r.App, r.User, reservationLifetime.Minutes())
	}
	return earlier, nil
}

// Add keeps the receipt of a submission that was accepted, which uses up its reservation.
func (b *Book) Add(r record.Receipt) {
	b.byKey[userKey{r.User, r.Key}], b.oldestFirst = &r, append(b.oldestFirst, &r)
	if at, found := b.reservationOf(&r); found {
		b.reserved[r.User] = slices.Delete(b.reserved[r.User], at, at+1)
	}
}

func (b *Book) reservationOf(r *record.Receipt) (at int, found bool) {
	return slices.BinarySearchFunc(b.reserved[r.User], r.App, func(held reservation, id ids.App) int { return held.id.Compare(id) })
}

// Expire forgets what is too old, and returns the applications whose receipts have gone.
func (b *Book) Expire(now record.Time) (expired []ids.App) {
	for user, held := range b.reserved {
		if at := slices.IndexFunc(held, func(r reservation) bool { return r.lapsesAt > now }); at >= 0 {
			b.reserved[user] = held[at:]
		} else {
			delete(b.reserved, user)
		}
	}
	for len(b.oldestFirst) > maxReceipts || len(b.oldestFirst) > 0 && now.Sub(b.oldestFirst[0].At) >= receiptLifetime {
		oldest := b.oldestFirst[0]
		delete(b.byKey, userKey{oldest.User, oldest.Key})
		b.oldestFirst, expired = b.oldestFirst[1:], append(expired, oldest.App)
	}
	return expired
}
