package server

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/record"
)

func TestAnOldFileThatIsPutInPlaceCountsAsAnEdit(t *testing.T) {
	path, lastYear := filepath.Join(t.TempDir(), "bobbin.yaml"), time.Now().AddDate(-1, 0, 0)
	require.NoError(t, os.WriteFile(path, []byte("{}"), 0o600))
	require.NoError(t, os.Chtimes(path, lastYear, lastYear))
	file, err := readConfig(path)
	require.NoError(t, err)
	assert.Greater(t, file.EditedAt, record.At(lastYear.AddDate(0, 1, 0)))
}
