// Package scratch makes temporary files that cannot be left behind.
package scratch

import (
	"crypto/rand"
	"errors"
	"os"
)

// File returns a private file in dir with no name, which is gone once it is closed, however the process ends.
func File(dir string) (*os.File, error) {
	// Windows lets an open file be removed only if it was opened through a root.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	name := "bobbin-" + rand.Text()
	file, err := root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := root.Remove(name); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
