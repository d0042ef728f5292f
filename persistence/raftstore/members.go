package raftstore

import (
	"net"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/bobbin-cluster/bobbin/core/refusal"
)

const (
	maxMembers   = 9
	promoteEvery = 100 * time.Millisecond
	// maxLearnerLag is how many entries behind a new server may be when it gets its vote.
	maxLearnerLag = 256
)

// Member is one server of the cluster.
type Member struct {
	ID, Address   string
	Voter, Leader bool
}

// Members returns the servers, as far as this one knows them.
func (n *Node) Members() []Member {
	_, leader := n.raft.LeaderWithID()
	var members []Member
	for _, s := range n.raft.GetConfiguration().Configuration().Servers {
		members = append(members, Member{ID: string(s.ID), Address: string(s.Address), Voter: s.Suffrage == raft.Voter, Leader: s.ID == leader})
	}
	return members
}

// Peers returns the members other than this server.
func (n *Node) Peers() []Member {
	return slices.DeleteFunc(n.Members(), func(m Member) bool { return m.ID == n.options.Identity.ID })
}

// Votes reports whether this server has caught up with its cluster once.
func (n *Node) Votes() bool {
	return slices.ContainsFunc(n.Members(), func(m Member) bool { return m.ID == n.options.Identity.ID && m.Voter })
}

// CheckNeighbours refuses a new server's peer address if it and the leader's could not serve in one cluster.
func CheckNeighbours(leader, joining string) error {
	if host, port, err := net.SplitHostPort(joining); err != nil || host == "" || port == "" {
		return refusal.Invalid.New("invalid_request", "the peer address %.100q is not HOST:PORT", joining)
	}
	if isLoopback(leader) != isLoopback(joining) {
		host, _, _ := net.SplitHostPort(leader)
		return refusal.Conflict.New("mixed_addresses", "the leader is at %s and the new server at %.100s, and other machines cannot dial "+
			"the one on loopback: give --join and --peer-listen addresses of the same network", host, joining)
	}
	return nil
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// Add admits a server, which gets a vote once it has caught up. It returns that server's Identity.Trust.
func (n *Node) Add(id, address string) (trust string, err error) {
	if err := CheckNeighbours(n.options.Identity.Address, address); err != nil {
		return "", err
	}
	n.changing.Lock()
	defer n.changing.Unlock()
	for _, m := range n.Members() {
		switch {
		case m.ID != id && m.Address != address:
		case m.Voter:
			return "", refusal.Conflict.New("server_exists", "%s is a server of the cluster already, at %s: to replace it, first run `bobbin servers remove %[1]s`", m.ID, m.Address)
		case n.raft.RemoveServer(raft.ServerID(m.ID), 0, 0).Error() != nil: // an earlier try that came to nothing
			return "", errDeposed
		}
	}
	if len(n.Members()) >= maxMembers {
		return "", refusal.Conflict.New("too_many_servers", "a cluster has at most %d servers: remove one first", maxMembers)
	}
	if n.raft.AddNonvoter(raft.ServerID(id), raft.ServerAddress(address), 0, 0).Error() != nil {
		return "", errDeposed
	}
	return n.options.Identity.Trust, nil
}

// PromoteLearners gives a vote to each new server that has the database and is otherwise ready. It returns when the term ends.
func (t *Term) PromoteLearners(isReady func(id string) bool) {
	n := t.node
	for t.pause(promoteEvery) {
		for _, m := range n.Peers() {
			if m.Voter || !isReady(m.ID) {
				continue
			}
			due := n.raft.AppliedIndex()
			status, err := n.statusOf(t.Lasts, m)
			if err == nil && status.Applied > 0 && status.Applied+maxLearnerLag >= due && status.HasTLSCert == n.options.HasTLSCert {
				n.promote(m)
			}
		}
	}
}

func (n *Node) promote(m Member) {
	n.changing.Lock()
	defer n.changing.Unlock()
	if slices.Contains(n.Members(), m) && n.raft.AddVoter(raft.ServerID(m.ID), raft.ServerAddress(m.Address), 0, 0).Error() == nil {
		n.options.Log.Info("a server has joined", "id", m.ID, "address", m.Address)
	}
}

// Remove takes a server out of the cluster, unless the rest would have no working majority.
func (n *Node) Remove(id string) error {
	n.changing.Lock()
	defer n.changing.Unlock()
	if id == n.options.Identity.ID {
		return refusal.Conflict.New("server_leads", "%s leads the cluster: first hand over with `bobbin servers lead OTHER`", id)
	}
	isKnown, voters, answering := false, 0, 0
	for _, report := range n.Survey() {
		if report.ID == id {
			isKnown = true
		} else if report.Voter {
			if voters++; report.Status != nil {
				answering++
			}
		}
	}
	switch {
	case !isKnown:
		return unknownServer(id)
	case answering <= voters/2:
		return refusal.Conflict.New("no_majority_left", "without %s only %d of %d servers would answer, which is no majority: remove the silent ones first", id, answering, voters)
	case n.raft.RemoveServer(raft.ServerID(id), 0, 0).Error() != nil:
		return errDeposed
	}
	return nil
}

func unknownServer(id string) error {
	return refusal.NotFound.New("unknown_server", "there is no server %.100q: `bobbin servers` lists them", id)
}
