package mirror

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/pause"
	"github.com/bobbin-cluster/bobbin/persistence/disk"
)

const (
	lookEvery = 200 * time.Millisecond
	// repairPause is the least time between repairs of one peer, each of which lists every item.
	repairPause = 2 * time.Second
	repairEvery = 10 * time.Minute
)

// keepRepaired gives each peer a goroutine that makes its items the same as the leader's.
func (m *Mirror) keepRepaired() {
	isTended, tidied := map[string]bool{}, time.Now()
	for pause.For(m.ctx, lookEvery) == nil {
		if time.Since(tidied) > repairEvery {
			m.forgetExpired()
			tidied = time.Now()
		}
		for _, member := range m.Peers() {
			if !isTended[member.ID] {
				isTended[member.ID] = true
				m.workers.Go(func() { m.tend(member) })
			}
		}
	}
}

func (m *Mirror) tend(member Peer) {
	p := m.peer(member)
	var repaired time.Time
	for hasFailed := false; m.isMember(member.ID); {
		if p.isBehind.Swap(false) || time.Since(repaired) > repairEvery {
			p.isRepaired.Store(false)
			err := m.repair(p)
			switch {
			case err == nil:
				if hasFailed {
					m.Log.Info("a server has a copy of every file again", "id", member.ID)
				}
				repaired = time.Now()
				p.isRepaired.Store(true)
			case !hasFailed && m.ctx.Err() == nil:
				m.Log.Warn("cannot copy files to a server", "id", member.ID, "error", err)
			}
			if hasFailed = err != nil; hasFailed {
				p.isBehind.Store(true)
			}
		}
		if pause.For(m.ctx, repairPause) != nil {
			return
		}
	}
}

func (m *Mirror) isMember(id string) bool {
	return slices.ContainsFunc(m.Peers(), func(member Peer) bool { return member.ID == id })
}

// HasCopied reports whether a peer has been given every item in this term, and has missed none since.
func (m *Mirror) HasCopied(id string) bool {
	known, ok := m.peers.Load(id)
	return ok && known.(*peer).isRepaired.Load() && !known.(*peer).isBehind.Load()
}

// RecoverAll brings this server's items up to all that was ever shared.
func (m *Mirror) RecoverAll() error {
	inventories, err := onMajority(m, m.takeFrom)
	if err != nil {
		return err
	}
	ours, err := m.keeper.inventory()
	for name, it := range ours {
		if it.Folder && err == nil {
			err = m.RecoverFolder(m.keeper.path(name))
		}
		for p, theirs := range inventories {
			if it.Target != "" && it != theirs[name] && err == nil {
				err = unavailable(m.syncLink(p, name))
			}
		}
	}
	return err
}

// takeFrom returns a peer's inventory. Once in a term, it takes what only the peer has. After that, such an item has expired here.
func (m *Mirror) takeFrom(p *peer) (map[string]item, error) {
	theirs, err := ask[map[string]item](m, p, "inventory", order{Item: "."})
	if err != nil || p.isTakenFrom.Load() {
		return theirs, err
	}
	if err := m.forEachLacking(theirs, func(name string) error { return m.take(p, name, theirs[name]) }); err != nil {
		return nil, err
	}
	p.isTakenFrom.Store(true)
	return theirs, nil
}

// repair makes a peer's items the same as the leader's.
func (m *Mirror) repair(p *peer) error {
	theirs, err := m.takeFrom(p)
	if err != nil {
		return err
	}
	// Removals come before the rest, which a full disk would refuse for ever.
	if err := m.forEachLacking(theirs, func(name string) error {
		p.copies.Delete(name)
		return m.tell(p, "remove", order{Item: name}, nil)
	}); err != nil {
		return err
	}
	ours, err := m.keeper.inventory()
	if err != nil {
		return err
	}
	for name, it := range ours {
		if err := disk.IgnoreMissing(m.give(p, name, it, theirs[name])); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mirror) forEachLacking(items map[string]item, do func(name string) error) error {
	for name := range items {
		if _, err := os.Lstat(m.keeper.path(name)); errors.Is(err, fs.ErrNotExist) {
			if err := do(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Mirror) take(p *peer, name string, it item) error {
	switch {
	case it.Folder:
		return m.RecoverFolder(m.keeper.path(name))
	case it.Target != "":
		return m.syncLink(p, name)
	}
	return disk.IgnoreMissing(m.fetchFile(p, name))
}

func (m *Mirror) give(p *peer, name string, ours, theirs item) error {
	switch {
	case ours.Folder:
		if err := m.RecoverFolder(m.keeper.path(name)); err != nil {
			return err
		}
		return m.sendFolder(p, name)
	case ours == theirs:
		return nil
	case ours.Target != "":
		return m.syncLink(p, name)
	}
	return m.sendFile(p, name)
}
