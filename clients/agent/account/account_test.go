package account_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
)

func TestALoneStarterRunsAsTheAgentAndNobodyElseRuns(t *testing.T) {
	accounts, err := account.Open(account.Policy{Starter: "analyst", Alone: true, File: filepath.Join(t.TempDir(), "uids")})
	require.NoError(t, err)
	own, err := accounts.Find("analyst")
	require.NoError(t, err)
	assert.EqualValues(t, os.Geteuid(), own.UID)
	assert.False(t, own.Other)
	_, err = accounts.Find("ci")
	assert.ErrorContains(t, err, "only the containers of analyst")
}

func TestADamagedRecordOfIdsIsNotTakenForAnEmptyOne(t *testing.T) {
	file := filepath.Join(t.TempDir(), "uids")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	_, err := account.Open(account.Policy{Starter: "analyst", File: file})
	assert.ErrorContains(t, err, file)
}

func FuzzParseRange(f *testing.F) {
	for _, text := range []string{"70000-79999", " 1000 - 1000", "0-5", "9000-8000", "5000"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ids, err := account.ParseRange(text)
		if err != nil {
			return
		}
		require.True(t, 1000 <= ids.First && ids.First <= ids.Last)
		again, err := account.ParseRange(ids.String())
		require.NoError(t, err)
		require.Equal(t, ids, again)
	})
}
