// Package output describes what containers write: the chunks that nodes push, and the events that readers get.
package output

import (
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// The limits on what a node pushes.
const (
	MaxChunk    = 1 << 20
	MaxNameSize = 1024
	MaxLogFiles = 256 // of one container, besides stdout and stderr
	MaxOffset   = 1 << 50
)

// IsStreamed reports whether a log is part of its application's stream.
func IsStreamed(name string) bool { return name == "stdout" || name == "stderr" }

// Chunk is bytes of one log.
type Chunk struct {
	Container *record.Container
	Name      string
	Offset    int64
	Data      []byte
	Skip      bool  // the node no longer has what the store lacks before Offset
	Cause     Cause // why not, if the node knows
	Version   int64 // a higher one replaces a log file's content
}

// Check refuses a chunk that is wrong in itself.
func (c *Chunk) Check() error {
	path, isFile := strings.CutPrefix(c.Name, "files/")
	switch {
	case len(c.Name) > MaxNameSize || !IsStreamed(c.Name) && (!isFile || path == ""):
		return refusal.Invalid.New("invalid_output", "%.100q is not a log's name: stdout, stderr or files/PATH, of at most %d bytes", c.Name, MaxNameSize)
	case c.Offset < 0 || c.Offset > MaxOffset:
		return refusal.Invalid.New("invalid_output", "the offset %d is not between 0 and %d", c.Offset, int64(MaxOffset))
	case c.Version < 0 || c.Version > 0 && IsStreamed(c.Name):
		return refusal.Invalid.New("invalid_output", "only a file has a version, and it is not negative: %s has %d", c.Name, c.Version)
	case !slices.Contains([]Cause{"", Capped, NodeDisk, Lost}, c.Cause):
		return refusal.Invalid.New("invalid_output", "a node's cause for a gap is %s, %s or %s, not %.100q", Capped, NodeDisk, Lost, c.Cause)
	case len(c.Data) > MaxChunk:
		return refusal.TooLarge.New("chunk_too_large", "a chunk of output has %d bytes, and the limit is %d", len(c.Data), MaxChunk)
	}
	return nil
}

// Position is how much of a log the store has.
type Position struct {
	Next     int64
	Version  int64
	IsClosed bool // no more is wanted
}
