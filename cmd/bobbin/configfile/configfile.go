// Package configfile reads a cluster's configuration from disk.
package configfile

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/strictyaml"
)

// Read returns the text of a configuration file, and what it says.
func Read(path string) (string, *config.Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), strictyaml.MaxBytes+1))
	if err != nil {
		return "", nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	if len(text) > strictyaml.MaxBytes {
		return "", nil, fmt.Errorf("%s is above the limit of %d MiB for a configuration", path, strictyaml.MaxBytes>>20)
	}
	parsed, err := config.Parse(string(text))
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", path, err)
	}
	return string(text), parsed, nil
}
