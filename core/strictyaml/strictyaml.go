// Package strictyaml reads YAML into a struct and refuses whatever the struct has no place for.
//
// Fields are named by their yaml tags. A type may read itself through
// encoding.TextUnmarshaler or yaml.Unmarshaler.
package strictyaml

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"

	"go.yaml.in/yaml/v3"
)

// MaxBytes is the size of the largest text that Decode reads.
const MaxBytes = 4 << 20

// Error is a fault at one place in the text.
type Error struct {
	Line    int
	Key     string // such as queues[1].max; empty for the whole document
	Problem string
}

func (e *Error) Error() string {
	if e.Key == "" {
		return fmt.Sprintf("line %d: %s", e.Line, e.Problem)
	}
	return fmt.Sprintf("line %d: %s: %s", e.Line, e.Key, e.Problem)
}

// Source says where a struct was written. Decode fills in any field of this
// type, so that faults found later can be reported as well as its own.
type Source struct {
	path  string
	line  int
	lines map[string]int
}

// Line returns the line that states key, or 0 if none does.
func (s Source) Line(key string) int { return s.lines[key] }

// Errorf returns a fault in the value of key.
func (s Source) Errorf(key, format string, args ...any) error {
	return &Error{Line: max(s.Line(key), s.line, 1), Key: join(s.path, key), Problem: fmt.Sprintf(format, args...)}
}

// Decode reads one document into the value that into points to. What the text
// does not state keeps the value that it had.
func Decode(text []byte, into any) error {
	if len(text) > MaxBytes {
		return fmt.Errorf("the file has %d bytes, and the limit is %d", len(text), MaxBytes)
	}
	root, err := parse(text)
	if err != nil || root == nil {
		return err
	}
	if err := cmp.Or(checkSpaces(root), checkCommas(root)); err != nil {
		return err
	}
	d := decoder{layouts: map[reflect.Type]*layout{}}
	return d.value(root, reflect.ValueOf(into).Elem(), "")
}

// parse returns the only document that holds anything, or nil.
func parse(text []byte) (root *yaml.Node, err error) {
	documents := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(err, string(text))
		case isNull(document.Content[0]):
		case root != nil:
			return nil, &Error{Line: document.Line, Problem: "a second document starts here: join the two into one"}
		default:
			root = document.Content[0]
		}
	}
}

func join(path, key string) string {
	if path == "" || key == "" {
		return path + key
	}
	return path + "." + key
}
