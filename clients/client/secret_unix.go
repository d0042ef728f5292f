//go:build unix

package client

import (
	"path/filepath"

	"github.com/google/renameio/v2"
)

// WriteSecret replaces a file at once with one that only its owner can read, whatever the old one's mode.
func WriteSecret(path string, content []byte) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := file.Write(content); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
