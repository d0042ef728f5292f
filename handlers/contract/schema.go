package contract

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/bobbin-cluster/bobbin/core/words"
)

// The types of a schema.
const (
	typeArray   = "array"
	typeBoolean = "boolean"
	typeInteger = "integer"
	typeNumber  = "number"
	typeObject  = "object"
	typeString  = "string"
)

var typeNames = map[string]string{
	typeArray: "a list", typeBoolean: "true or false", typeInteger: "a whole number",
	typeNumber: "a number", typeObject: "an object", typeString: "a string",
}

// Schema is the part of JSON Schema that the contract uses.
type Schema struct {
	Ref   string    `yaml:"$ref"`
	AllOf []*Schema `yaml:"allOf"` // of one, which is how a reference gets a description

	Description string
	Example     any

	Type, Format, Pattern string
	Enum, Required        []string
	Minimum, Maximum      *float64
	Items                 *Schema
	Properties            Ordered[*Schema]
	Others                others `yaml:"additionalProperties"`

	MinLength     int `yaml:"minLength"`
	MaxLength     int `yaml:"maxLength"`
	MinItems      int `yaml:"minItems"`
	MaxItems      int `yaml:"maxItems"`
	MinProperties int `yaml:"minProperties"`
	MaxProperties int `yaml:"maxProperties"`

	Unread map[string]yaml.Node `yaml:",inline"`

	pattern  *regexp.Regexp
	isLinked bool
	joining  sync.Once
	fields   map[string]field
}

// others is what an object may hold besides its properties.
type others struct {
	areRefused bool
	Schema     *Schema
}

func (o *others) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.MappingNode {
		return node.Decode(&o.Schema)
	}
	o.areRefused = node.Value == "false"
	return nil
}

// A fault is what is wrong with a value. It never repeats a string, which may be secret.
type fault struct {
	steps  []string // from the value up to the root, such as .id, [0] and .asks
	demand string
}

func faultf(format string, args ...any) *fault { return &fault{demand: fmt.Sprintf(format, args...)} }

func (f *fault) inField(name string) *fault {
	f.steps = append(f.steps, "."+shorten(name))
	return f
}

func (f *fault) inItem(index int) *fault {
	f.steps = append(f.steps, fmt.Sprintf("[%d]", index))
	return f
}

// explain names the faulty field below root, which is a parameter or "" for the body, and says what it must be.
func (f *fault) explain(root string) string {
	slices.Reverse(f.steps)
	return cmp.Or(strings.TrimPrefix(root+strings.Join(f.steps, ""), "."), "the body") + " " + f.demand
}

// maxQuoted is how many characters of a caller's own names a message repeats.
const maxQuoted = 64

func shorten(name string) string { return words.Shorten(name, maxQuoted) }

func (s *Schema) wrongType() *fault { return faultf("must be %s", typeNames[s.Type]) }

func (s *Schema) checkNumber(number float64) *fault {
	switch {
	case s.Type == typeInteger && number != math.Trunc(number):
		return s.wrongType()
	case s.Type == typeInteger && math.Abs(number) >= math.MaxInt64:
		return faultf("is out of range")
	case s.Minimum != nil && number < *s.Minimum:
		return faultf("is %.16g, and must be at least %.16g", number, *s.Minimum)
	case s.Maximum != nil && number > *s.Maximum:
		return faultf("is %.16g, and must be at most %.16g", number, *s.Maximum)
	}
	return nil
}

func (s *Schema) checkText(text string) *fault {
	if s.Enum != nil && !slices.Contains(s.Enum, text) {
		return faultf("must be one of %s", strings.Join(s.Enum, ", "))
	}
	if wrong := checkSize(utf8.RuneCountInString(text), s.MinLength, s.MaxLength, "characters"); wrong != nil {
		return wrong
	}
	if s.pattern != nil && !s.pattern.MatchString(text) {
		return faultf("must match %s", s.Pattern)
	}
	if s.Format == "date-time" {
		if _, err := time.Parse(time.RFC3339, text); err != nil {
			return faultf("must be a time such as 2030-01-31T18:00:00Z")
		}
	}
	return nil
}

// checkSize takes a most of zero for no limit.
func checkSize(size, least, most int, unit string) *fault {
	switch {
	case size < least && least == 1:
		return faultf("cannot be empty")
	case size < least:
		return faultf("has %d %s, and needs at least %d", size, unit, least)
	case exceeds(size, most):
		return faultf("has %d %s, and the limit is %d", size, unit, most)
	}
	return nil
}

func exceeds(size, most int) bool { return most > 0 && size > most }
