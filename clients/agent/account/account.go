// Package account decides which operating-system account runs each user's containers.
package account

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/user"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	cacheLife     = time.Minute
	lookupTimeout = 10 * time.Second
)

// Account is who a container runs as.
type Account struct {
	Name     string // as the system spells it
	Home     string // empty if it has none
	UID, GID uint32
	Groups   []uint32
	Other    bool // it is not the agent's own
}

// Policy says whose containers may run, and as whom.
type Policy struct {
	Starter string // a user who runs as the agent, even if that is root
	Alone   bool   // the starter is the only user
	Share   bool   // an agent that cannot switch user runs everyone as itself
	Spare   Range  // for users with no account
	File    string // remembers who was given which spare id
	Log     *slog.Logger
}

// Directory finds accounts. It is safe for concurrent use.
type Directory struct {
	policy  Policy
	self    Account
	lookups singleflight.Group
	cache   sync.Map // of name to Account

	giving sync.Mutex
	given  map[string]uint32
}

// Open returns a directory that follows the policy.
func Open(policy Policy) (*Directory, error) {
	policy.Log = cmp.Or(policy.Log, slog.New(slog.DiscardHandler))
	d := &Directory{policy: policy, given: map[string]uint32{}}
	d.self = Account{Name: strconv.Itoa(os.Geteuid()), UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}
	if self, err := user.Current(); err == nil { // an id with no name is common inside an image
		d.self.Name, d.self.Home = self.Username, self.HomeDir
	}
	if d.self.UID == 0 && !canSwitch && (policy.Starter == "" || policy.Share) {
		return nil, errors.New("on this system the agent cannot switch user, and it never runs containers as root: start it as an ordinary user")
	}
	if d.self.UID != 0 && policy.Starter == "" {
		d.policy.Starter = d.self.Name
	}
	saved, err := os.ReadFile(policy.File)
	if err == nil {
		err = json.Unmarshal(saved, &d.given)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read which user has which id from %s: %w", policy.File, err)
	}
	return d, nil
}

// Switches reports whether containers may run under accounts other than the agent's.
func (d *Directory) Switches() bool { return canSwitch && d.self.UID == 0 && !d.policy.Alone }

// OnlyUser returns the one user whose containers can run here, or "" if everyone's can.
func (d *Directory) OnlyUser() string {
	if d.Switches() || d.policy.Share && !d.policy.Alone {
		return ""
	}
	return d.policy.Starter
}

// Known returns the account for a user's containers if that takes no waiting.
func (d *Directory) Known(name string) (account Account, known bool) {
	if name == d.policy.Starter || !d.Switches() && d.OnlyUser() == "" {
		return d.self, true
	}
	cached, _ := d.cache.Load(name)
	account, known = cached.(Account)
	return account, known
}

// Find returns the account for a user's containers. It may have to wait for a directory service.
func (d *Directory) Find(name string) (Account, error) {
	if only := d.OnlyUser(); only != "" && name != only {
		return Account{}, fmt.Errorf("this node cannot switch user, so it runs only the containers of %s", only)
	}
	if account, known := d.Known(name); known {
		return account, nil
	}
	account, err, _ := d.lookups.Do(name, func() (any, error) { return d.learn(name) })
	return account.(Account), err
}

func (d *Directory) learn(name string) (Account, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	account, found, err := lookUp(ctx, name)
	if err == nil && (!found || account.UID == 0) {
		var uid uint32
		uid, err = d.spare(ctx, name)
		account = Account{Name: name, UID: uid, GID: uid, Other: true}
	}
	if err != nil {
		return Account{}, fmt.Errorf("find an account for %s: %w", name, err)
	}
	d.cache.Store(name, account)
	time.AfterFunc(cacheLife, func() { d.cache.Delete(name) })
	return account, nil
}
