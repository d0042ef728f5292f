package handlers

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/handlers/auth"
)

func TestAPersonAndTheirMastersShareOneBudgetOfBytes(t *testing.T) {
	var inFlight ledger
	largest := make([]byte, maxJSONBytes)
	send := func(id auth.Identity) (*meteredBody, error) {
		body := &meteredBody{Reader: bytes.NewReader(largest), ledger: &inFlight, account: payer(&id, bodyBytes)}
		_, err := io.Copy(io.Discard, body)
		return body, err
	}
	var held []*meteredBody
	for _, id := range []auth.Identity{
		{Role: auth.User, User: "a"},
		{Role: auth.Admin, User: "a"},
		{Role: auth.Master, User: "a"},
		{Role: auth.Master, User: "a"},
		{Role: auth.User, User: "b"},
		{Role: auth.Node, Node: "a"},
	} {
		body, err := send(id)
		require.NoError(t, err)
		held = append(held, body)
	}
	refused, err := send(auth.Identity{Role: auth.User, User: "a"})
	assert.True(t, refusal.Busy.Is(err), err)

	for _, body := range append(held, refused) {
		body.close()
	}
	assert.Empty(t, inFlight.held)
}
