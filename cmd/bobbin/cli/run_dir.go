package cli

import (
	"os"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/core/ids"
)

const runLoginFile = "login.json" // how guests connect; left behind only by a process that was killed

// runDir is the data directory of one local run and its retries.
type runDir string

func (d runDir) path(name string) string { return filepath.Join(string(d), name) }

func (d runDir) has(name string) bool {
	_, err := os.Stat(d.path(name))
	return err == nil
}

func localHistory() (string, error) {
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		state = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(state, "bobbin", "local"), nil
}

func findLocalRun(id ids.App) (dir runDir, kept bool) {
	history, err := localHistory()
	if err != nil {
		return "", false
	}
	path, err := filepath.EvalSymlinks(filepath.Join(history, id.String()))
	return runDir(path), err == nil
}
