package strictyaml

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/bobbin-cluster/bobbin/core/words"
)

// Aliases can make a short text stand for a huge or endless one.
const (
	maxValues = 1_000_000
	maxDepth  = 64
)

type decoder struct {
	values, depth int
	layouts       map[reflect.Type]*layout
}

// A layout says where a kind of struct has its fields, by key, and its sources. Each is a path of indexes.
type layout struct {
	fields  map[string][]int
	sources [][]int
}

type entry struct{ key, value *yaml.Node }

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func fault(n *yaml.Node, path, format string, args ...any) error {
	return &Error{Line: n.Line, Key: path, Problem: fmt.Sprintf(format, args...)}
}

// enter follows an alias and counts the value against the limits. The caller lowers depth again.
func (d *decoder) enter(n *yaml.Node) (*yaml.Node, error) {
	d.values++
	d.depth++
	if d.values > maxValues || d.depth > maxDepth {
		return nil, fault(n, "", "the text holds more than %d values, or nests deeper than %d", maxValues, maxDepth)
	}
	if n.Kind == yaml.AliasNode {
		return n.Alias, nil
	}
	return n, nil
}

func (d *decoder) value(n *yaml.Node, into reflect.Value, path string) error {
	n, err := d.enter(n)
	defer func() { d.depth-- }()
	if err != nil {
		return err
	}
	// The word null or a ~ in a command or an environment is text.
	if isNull(n) && (into.Kind() != reflect.String || n.Value == "") {
		return nil
	}
	for into.Kind() == reflect.Pointer {
		if into.IsNil() {
			into.Set(reflect.New(into.Type().Elem()))
		}
		into = into.Elem()
	}
	err = d.dispatch(n, into, path)
	if _, placed := errors.AsType[*Error](err); err != nil && !placed {
		return fault(n, path, "%v", err)
	}
	return err
}

func (d *decoder) dispatch(n *yaml.Node, into reflect.Value, path string) error {
	switch target := into.Addr().Interface().(type) {
	case yaml.Unmarshaler:
		return target.UnmarshalYAML(n)
	case encoding.TextUnmarshaler:
		if n.Kind != yaml.ScalarNode {
			return mismatch(n, "a single value")
		}
		return target.UnmarshalText([]byte(n.Value))
	case *time.Duration:
		var err error
		*target, err = ParseDuration(n.Value)
		return err
	}
	switch into.Kind() {
	case reflect.Struct:
		return d.structure(n, into, path)
	case reflect.Map:
		return d.mapping(n, into, path)
	case reflect.Slice:
		return d.list(n, into, path)
	}
	return scalar(n, into)
}

func mismatch(n *yaml.Node, wanted string) error {
	found := map[yaml.Kind]string{yaml.MappingNode: "keys", yaml.SequenceNode: "a list"}[n.Kind]
	if found == "" {
		found = fmt.Sprintf("%.60q", n.Value)
	}
	if wanted == "text" && n.Kind == yaml.MappingNode && n.Style == yaml.FlowStyle {
		found += `: put text that starts with a brace in quotes, as in "{}"`
	}
	return fmt.Errorf("expected %s, found %s", wanted, found)
}

func scalar(n *yaml.Node, into reflect.Value) error {
	switch {
	case into.Kind() == reflect.String:
		if n.Kind != yaml.ScalarNode {
			return mismatch(n, "text")
		}
		into.SetString(n.Value)
	case into.CanInt():
		// The library would cut 1.5 to 1 and read 010 as 8.
		number, err := strconv.ParseInt(strings.ReplaceAll(n.Value, "_", ""), 10, into.Type().Bits())
		if err != nil {
			return mismatch(n, "a whole number")
		}
		into.SetInt(number)
	case into.CanFloat():
		number, err := strconv.ParseFloat(n.Value, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return mismatch(n, "a number")
		}
		into.SetFloat(number)
	case into.Kind() == reflect.Bool:
		unquoted := yaml.Node{Kind: n.Kind, Value: n.Value}
		if n.Value == "" || unquoted.Decode(into.Addr().Interface()) != nil {
			return mismatch(n, "true or false")
		}
	default:
		return n.Decode(into.Addr().Interface())
	}
	return nil
}

func (d *decoder) list(n *yaml.Node, into reflect.Value, path string) error {
	if n.Kind != yaml.SequenceNode {
		return mismatch(n, "a list such as [a, b]")
	}
	into.Set(reflect.MakeSlice(into.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		at := fmt.Sprintf("%s[%d]", path, i)
		if isNull(item) && item.Value == "" {
			return fault(item, at, "the item is empty")
		}
		if err := d.value(item, into.Index(i), at); err != nil {
			return err
		}
	}
	return nil
}

// entries returns a mapping's own entries, and then those that it merges in with <<.
func (d *decoder) entries(n *yaml.Node, path string) ([]entry, error) {
	n, err := d.enter(n)
	defer func() { d.depth-- }()
	if err != nil {
		return nil, err
	}
	if n.Kind != yaml.MappingNode {
		return nil, mismatch(n, "keys with values")
	}
	d.values += len(n.Content) / 2
	var all []entry
	var merged []*yaml.Node
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, fault(key, path, "%v", mismatch(key, "a key"))
		case seen[key.Value] != 0:
			return nil, fault(key, join(path, key.Value), "already stated on line %d", seen[key.Value])
		case key.ShortTag() != "!!merge":
			all = append(all, entry{key, value})
		case value.Kind == yaml.SequenceNode:
			merged = value.Content
		default:
			merged = pair[1:]
		}
		seen[key.Value] = key.Line
	}
	for _, other := range merged {
		more, err := d.entries(other, path)
		if err != nil {
			return nil, err
		}
		for _, e := range more {
			if seen[e.key.Value] == 0 {
				all, seen[e.key.Value] = append(all, e), e.key.Line
			}
		}
	}
	return all, nil
}

func (d *decoder) mapping(n *yaml.Node, into reflect.Value, path string) error {
	entries, err := d.entries(n, path)
	if err != nil {
		return err
	}
	into.Set(reflect.MakeMap(into.Type()))
	for _, e := range entries {
		key, value := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
		if err := d.value(e.key, key, path); err != nil {
			return err
		}
		if err := d.value(e.value, value, join(path, e.key.Value)); err != nil {
			return err
		}
		into.SetMapIndex(key, value)
	}
	return nil
}

func (d *decoder) structure(n *yaml.Node, into reflect.Value, path string) error {
	entries, err := d.entries(n, path)
	if err != nil {
		return err
	}
	source := Source{path: path, line: n.Line, lines: map[string]int{}}
	known := d.layouts[into.Type()]
	if known == nil {
		known = &layout{fields: map[string][]int{}}
		known.add(into.Type(), nil)
		d.layouts[into.Type()] = known
	}
	for _, at := range known.sources {
		into.FieldByIndex(at).Set(reflect.ValueOf(source))
	}
	for _, e := range entries {
		name := e.key.Value
		if known.fields[name] == nil {
			return fault(e.key, path, "unknown key %.60q: %s", name, words.Suggest(name, slices.Sorted(maps.Keys(known.fields))))
		}
		field := into.FieldByIndex(known.fields[name])
		// An empty list or section is harmless, but a limit that was left blank must not mean no limit.
		if !isNull(e.value) {
			source.lines[name] = e.key.Line
		} else if kind := field.Kind(); kind != reflect.Slice && kind != reflect.Map && kind != reflect.Struct {
			return fault(e.key, join(path, name), "has no value: give it one, or remove the key")
		}
		if err := d.value(e.value, field, join(path, name)); err != nil {
			return err
		}
	}
	return nil
}

func (l *layout) add(of reflect.Type, inlinedAt []int) {
	for field := range of.Fields() {
		at := slices.Concat(inlinedAt, field.Index)
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case options == "inline":
			l.add(field.Type, at)
		case !field.IsExported() || name == "-":
		case field.Type == reflect.TypeFor[Source]():
			l.sources = append(l.sources, at)
		case name == "":
			l.fields[strings.ToLower(field.Name)] = at
		default:
			l.fields[name] = at
		}
	}
}

// ParseDuration reads a length of time such as 90s, 1h30m or 30d. It is never negative.
func ParseDuration(text string) (time.Duration, error) {
	const maxDays = 36500
	var days float64
	rest := strings.ReplaceAll(text, " ", "")
	if before, after, found := strings.Cut(rest, "d"); found {
		if number, err := strconv.ParseFloat(before, 64); err == nil && number >= 0 {
			days, rest = number, "0s"+after
		}
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || days+d.Hours()/24 > maxDays {
		return 0, fmt.Errorf("%.60q is not a length of time: write a number with a unit, such as 90s, 10m, 2h or 30d", text)
	}
	return d + time.Duration(days*24*float64(time.Hour)), nil
}
