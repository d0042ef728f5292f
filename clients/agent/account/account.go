// Package account decides which operating-system account runs each user's containers.
package account

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/singleflight"
)

const (
	cacheLife     = time.Minute
	lookupTimeout = 10 * time.Second
)

// Account is who a container runs as.
type Account struct {
	Name     string
	Home     string // empty if it has none
	UID, GID uint32
	Groups   []uint32
	Other    bool // it is not the agent's own
}

// Range holds the user ids from First to Last.
type Range struct{ First, Last uint32 }

// ParseRange reads a range such as 70000-79999.
func ParseRange(text string) (Range, error) {
	const lowest = 1000
	from, to, _ := strings.Cut(text, "-")
	first, err1 := strconv.ParseUint(strings.TrimSpace(from), 10, 31)
	last, err2 := strconv.ParseUint(strings.TrimSpace(to), 10, 31)
	if err1 != nil || err2 != nil || first < lowest || last < first {
		return Range{}, fmt.Errorf("%q is not a range of user ids from %d up: write one such as 70000-79999", text, lowest)
	}
	return Range{uint32(first), uint32(last)}, nil
}

func (r Range) String() string { return fmt.Sprintf("%d-%d", r.First, r.Last) }

// Policy says whose containers may run, and as whom.
type Policy struct {
	Starter string // a user who runs as the agent, even if that is root
	Alone   bool   // the starter is the only user
	Share   bool   // an agent that cannot switch user runs everyone as itself
	Spare   Range  // for users with no account
	File    string // remembers who was given which spare id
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
	account, found, err := lookUp(name)
	if err == nil && (!found || account.UID == 0) {
		d.giving.Lock()
		defer d.giving.Unlock()
		account, err = d.spare(name)
	}
	if err != nil {
		return Account{}, fmt.Errorf("find an account for %s: %w", name, err)
	}
	d.cache.Store(name, account)
	time.AfterFunc(cacheLife, func() { d.cache.Delete(name) })
	return account, nil
}

// spare starts looking at a hash of the name, so a user tends to have one id on every node.
func (d *Directory) spare(name string) (Account, error) {
	ids := d.policy.Spare
	uid, size := d.given[name], ids.Last-ids.First+1
	if uid >= ids.First && uid <= ids.Last {
		return Account{Name: name, UID: uid, GID: uid, Other: true}, nil
	}
	taken, start := slices.Collect(maps.Values(d.given)), crc32.ChecksumIEEE([]byte(name))%size
	for step := range size {
		if uid = ids.First + (start+step)%size; slices.Contains(taken, uid) || inUse(uid) {
			continue
		}
		given := maps.Clone(d.given)
		given[name] = uid
		text, err := json.Marshal(given)
		if err == nil {
			err = renameio.WriteFile(d.policy.File, text, 0o600)
		}
		if err != nil {
			return Account{}, err
		}
		d.given = given
		return d.spare(name)
	}
	return Account{}, fmt.Errorf("every id in %s is taken: widen the agent's --uid-range", ids)
}

func inUse(id uint32) bool {
	_, userErr := user.LookupId(strconv.Itoa(int(id)))
	_, groupErr := user.LookupGroupId(strconv.Itoa(int(id)))
	return userErr == nil || groupErr == nil
}

// lookUp asks the system's own tools, which unlike a static binary can see LDAP and the like.
func lookUp(name string) (account Account, found bool, err error) {
	const noSuchKey = 2
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	entry, err := exec.CommandContext(ctx, "getent", "passwd", name).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == noSuchKey {
		return Account{}, false, nil
	}
	if err != nil {
		return Account{}, false, fmt.Errorf("getent: %w", err)
	}
	fields := strings.Split(string(entry), ":")
	if len(fields) < 7 || fields[0] != name { // getent takes a name of digits for an id
		return Account{}, false, nil
	}
	groups, err := exec.CommandContext(ctx, "id", "-G", name).Output()
	if err != nil {
		return Account{}, false, fmt.Errorf("id: %w", err)
	}
	var ids []uint32
	for _, field := range append(fields[2:4:4], strings.Fields(string(groups))...) {
		id, err := strconv.ParseUint(field, 10, 32)
		if err != nil {
			return Account{}, false, err
		}
		ids = append(ids, uint32(id))
	}
	return Account{Name: name, Home: fields[5], UID: ids[0], GID: ids[1], Groups: ids[2:], Other: true}, true, nil
}
