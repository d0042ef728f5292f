package server

import (
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/persistence/raftstore"
)

// members is the handlers.Servers of a server with peers.
type members struct{ *raftstore.Node }

func (m members) List() (list []api.Member) {
	for _, report := range m.Survey() {
		member := api.Member{ID: report.ID, PeerAddress: report.Address, Leader: report.Leader, Voter: report.Voter}
		if report.Status != nil {
			member.Reachable, member.URL, member.Version = true, report.Status.URL, report.Status.Version
		}
		list = append(list, member)
	}
	return list
}

// single is the handlers.Servers of a server without any.
type single struct{ *Server }

var errSingle = refusal.Conflict.New("single_server",
	"this server has no port for other servers: start it again with --peer-listen HOST:PORT, which keeps its data and stops no work")

func (s single) List() []api.Member {
	return []api.Member{{ID: "single", URL: s.PublicURL, Leader: true, Voter: true, Reachable: true, Version: s.api.Version}}
}

func (single) Add(string, string) (string, error) { return "", errSingle }
func (single) Remove(string) error                { return errSingle }
func (single) HandOver(string) error              { return errSingle }
