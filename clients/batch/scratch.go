package batch

import (
	"crypto/rand"
	"errors"
	"os"
)

// ScratchFile returns a private file with no name, which is gone once it is closed, however the process ends.
func ScratchFile() (*os.File, error) {
	// Windows lets an open file be removed only if it was opened through a root.
	dir, err := os.OpenRoot(os.TempDir())
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	name := "bobbin-" + rand.Text()
	file, err := dir.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := dir.Remove(name); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
