package cluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
)

func (w *world) claim(claim protocol.Claim) (*agent, error) {
	claim.Secret = nodeSecret
	registered, err := w.RegisterNode(record.Machine{Name: "n1", Resources: slots(1)}, claim)
	w.commit()
	return &agent{w: w, who: registered.NodeSession}, err
}

func TestACopyGetsTheNameOnlyIfTheOriginalIsSilent(t *testing.T) {
	w := newWorld(t)
	_, err := w.claim(protocol.Claim{Instance: "original", JoinToken: "join"})
	require.NoError(t, err)
	w.restart()
	original, err := w.claim(protocol.Claim{Instance: "original"})
	require.NoError(t, err, "a restart of the agent")
	original.call(protocol.Heartbeat{Full: true})
	require.False(t, w.NodeHasNews(original.who))

	other := protocol.Claim{Instance: "other"}
	_, err = w.claim(other)
	requireRefusal(t, "checking_node", err)
	require.True(t, w.NodeHasNews(original.who), "its parked call ends")
	original.report()
	_, err = w.claim(other)
	requireRefusal(t, "node_in_use", err)
	original.report()

	_, err = w.claim(other)
	requireRefusal(t, "checking_node", err)
	w.pass(3 * time.Second)
	_, err = w.claim(other)
	require.NoError(t, err, "a restart of the machine")
	_, err = w.claim(protocol.Claim{})
	require.NoError(t, err, "an agent that states no instance")
}

func TestARemovedNodeNeedsANewerJoinToken(t *testing.T) {
	w := newWorld(t)
	issue := func(id string) protocol.Claim {
		w.pass(time.Second)
		require.NoError(t, w.AddToken(admin, record.Token{ID: id, Role: "join", CreatedAt: w.now, ExpiresAt: w.now.Add(24 * time.Hour)}))
		return protocol.Claim{JoinToken: id}
	}
	remove := func() {
		require.NoError(t, w.RemoveNode(admin, "n1"))
		w.pass(time.Hour)
		w.restart()
		require.Zero(t, w.Summary().Nodes)
	}
	old := issue("old")
	_, err := w.claim(old)
	require.NoError(t, err)
	remove()
	_, err = w.claim(old)
	requireRefusal(t, "node_removed", err)
	_, err = w.claim(issue("new"))
	require.NoError(t, err)

	remove()
	w.pass(24 * time.Hour)
	saved, err := w.store.Load()
	require.NoError(t, err)
	require.Empty(t, saved.Nodes, "nothing is kept once the older tokens have expired")
}

func TestAReinstalledMachineTakesALostNodesNameWithATokenForIt(t *testing.T) {
	w := newWorld(t)
	original := w.join("n1", 1)
	requireRefusal(t, "unknown_node", w.AddToken(admin, record.Token{ID: "typo", Role: "join", ReplacesNode: "n2"}))
	require.NoError(t, w.AddToken(admin, record.Token{ID: "for-n1", Role: "join", ReplacesNode: "n1"}))
	reinstalled := func(name, token string) error {
		_, err := w.RegisterNode(record.Machine{Name: name, Resources: slots(1)}, protocol.Claim{Secret: "a new secret", JoinToken: token})
		w.commit()
		return err
	}
	requireRefusal(t, "node_not_lost", reinstalled("n1", "for-n1"))
	w.pass(time.Hour)
	w.restart()
	requireRefusal(t, "name_taken", reinstalled("n1", "join"))
	requireRefusal(t, "token_for_other_node", reinstalled("n2", "for-n1"))
	require.NoError(t, reinstalled("n1", "for-n1"))

	_, err := w.Heartbeat(original.who, protocol.Heartbeat{})
	require.Error(t, err, "the old agent's token has ended")
	_, err = w.claim(protocol.Claim{})
	requireRefusal(t, "node_removed", err)
}
