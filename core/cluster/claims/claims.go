// Package claims decides which agent may have a node's name.
package claims

import (
	"crypto/sha256"
	"crypto/subtle"
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

const joinRole = "join"

// HashSecret returns what is stored of an agent's secret.
func HashSecret(secret string) []byte {
	if secret == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// Proves reports whether the agent has the secret of a node, which may be nil.
func Proves(claim protocol.Claim, n *record.Node) bool {
	return n != nil && claim.Secret != "" && subtle.ConstantTimeCompare(n.SecretHash, HashSecret(claim.Secret)) == 1
}

// Removals holds, by name, the records that only keep a removed node's agent from joining again with the token that it already has.
type Removals map[string]record.Node

// Add returns the record that takes the place of a removed node's.
func (r Removals) Add(n *record.Node, now record.Time) record.Node {
	name := n.Machine.Name
	r[name] = record.Node{Machine: record.Machine{Name: name}, SecretHash: n.SecretHash, RemovedAt: now}
	return r[name]
}

// Expire forgets the removals that no join token is old enough to matter to, and returns their names.
func (r Removals) Expire(tokens map[string]record.Token, now record.Time) []string {
	if len(r) == 0 {
		return nil
	}
	oldest := now
	for _, token := range tokens {
		if token.Role == joinRole && !token.HasExpired(now) {
			oldest = min(oldest, token.CreatedAt)
		}
	}
	expired := slices.DeleteFunc(slices.Sorted(maps.Keys(r)), func(name string) bool { return r[name].RemovedAt >= oldest })
	for _, name := range expired {
		delete(r, name)
	}
	return expired
}

// CheckJoin refuses a name to an agent that cannot prove that it has it already. token is the one that the
// claim names, holder is the node that has the name or nil, and expiry is nodes.expiry.
func (r Removals) CheckJoin(name string, claim protocol.Claim, token record.Token, holder *record.Node, expiry time.Duration) error {
	switch removal := r[name]; {
	case claim.JoinToken == "":
		return refusal.Unauthenticated.New("node_removed", "node %s is not registered with that secret: register with a join token", name)
	case token.ReplacesNode != "" && token.ReplacesNode != name:
		return refusal.Forbidden.New("token_for_other_node",
			"the join token is only for the node %[1]s, and this agent is named %[2]s: start it with --name %[1]s, or use another token", token.ReplacesNode, name)
	case Proves(claim, &removal) && token.CreatedAt <= removal.RemovedAt:
		return refusal.Forbidden.New("node_removed",
			"an administrator has removed node %s: to bring it back, give its agent a new token from `bobbin token create --join`", name)
	case holder == nil || holder.State.Gone() && (len(holder.SecretHash) == 0 || token.ReplacesNode == name):
		return nil
	case token.ReplacesNode == name:
		return refusal.Busy.New("node_not_lost",
			"node %s can be replaced once it is lost, when its old agent has been silent for %v (nodes.expiry): call again then", name, expiry)
	default:
		return refusal.Conflict.New("name_taken",
			"another agent is registered as %[1]s: choose another name or, if this machine takes its place, "+
				"use a token from `bobbin token create --join --replaces %[1]s`", name)
	}
}
