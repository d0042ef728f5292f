package batch

import (
	"errors"
	"os"
)

// ScratchFile returns a private file with no name, which is gone once it is closed, however the process ends.
func ScratchFile() (*os.File, error) {
	file, err := os.CreateTemp("", "bobbin-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
