package raftstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

const (
	statusPath    = "/raft/status"
	statusTimeout = 2 * time.Second
	removalCheck  = time.Second
)

// Status is what a server says of itself.
type Status struct {
	ID, URL, Version    string
	Term, Applied       uint64
	HasRoom, HasTLSCert bool
	// Disowns says that it leads, and that the server which asked is no member.
	Disowns bool
}

// Report is a member with its status, which is nil if it does not answer.
type Report struct {
	Member
	Status *Status
}

// ServeStatus answers a peer that asks how this server is.
func (n *Node) ServeStatus(w http.ResponseWriter, r *http.Request) {
	o, asker := n.options, r.URL.Query().Get("from")
	status := Status{
		ID: o.Identity.ID, URL: o.URL, Version: o.Version,
		Term: n.raft.CurrentTerm(), Applied: n.raft.AppliedIndex(), HasRoom: n.hasRoom(), HasTLSCert: o.HasTLSCert,
		Disowns: n.raft.State() == raft.Leader && !slices.ContainsFunc(n.Members(), func(m Member) bool { return m.ID == asker }),
	}
	_ = json.NewEncoder(w).Encode(status) // the peer asks again
}

func (n *Node) statusOf(ctx context.Context, member Member) (*Status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+member.Address+statusPath+"?from="+url.QueryEscape(n.options.Identity.ID), nil)
	if err != nil {
		return nil, err
	}
	reply, err := n.control.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	var status Status
	if err := json.NewDecoder(reply.Body).Decode(&status); err != nil {
		return nil, err
	}
	if status.ID != member.ID {
		return nil, unknownServer(member.ID)
	}
	return &status, nil
}

// Survey asks every member for its status.
func (n *Node) Survey() []Report {
	members := n.Members()
	reports := make([]Report, len(members))
	var asking sync.WaitGroup
	for i, member := range members {
		asking.Go(func() {
			status, _ := n.statusOf(context.Background(), member) // silence is the report
			reports[i] = Report{member, status}
		})
	}
	asking.Wait()
	return reports
}

// failWhenRemoved ends a server that was taken out of its cluster. Raft tells it nothing, so it
// would answer every call with "no leader" for ever. It returns when the node is closed.
func (n *Node) failWhenRemoved() {
	for ; n.raft.State() != raft.Shutdown; time.Sleep(removalCheck) {
		if leader, _ := n.Leader(); leader != "" {
			continue
		}
		for _, peer := range n.Peers() {
			if status, err := n.statusOf(context.Background(), peer); err == nil && status.Disowns && status.Term >= n.raft.CurrentTerm() {
				n.replica.fail(errors.New("it has been removed: to use this machine again, erase its --data directory and join anew"))
				return
			}
		}
	}
}

// CheckCertificates refuses a server that differs in the use of --tls-cert from every peer that answers.
// A token either pins the cluster's CA or does not, so no client could call both kinds.
func (n *Node) CheckCertificates() error {
	var unlike []string
	for _, report := range n.Survey() {
		switch {
		case report.ID == n.options.Identity.ID || report.Status == nil || !report.Voter:
		case report.Status.HasTLSCert == n.options.HasTLSCert:
			return nil
		default:
			unlike = append(unlike, report.ID)
		}
	}
	if len(unlike) == 0 {
		return nil
	}
	how := "with"
	if n.options.HasTLSCert {
		how = "without"
	}
	return fmt.Errorf("the other servers (%s) run %s --tls-cert, and no client could trust both kinds: start this one %[2]s it too. "+
		"To change the whole cluster, stop every server first", strings.Join(unlike, ", "), how)
}
