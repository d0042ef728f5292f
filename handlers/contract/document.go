package contract

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/bobbin-cluster/bobbin"
)

// Document is what the server needs of openapi.yaml, to check requests and to show its reference.
type Document struct {
	Info  struct{ Version, Description string }
	Tags  []struct{ Name, Description string }
	Paths Ordered[struct {
		Parameters []*Parameter
		Methods    map[string]*Operation `yaml:",inline"`
	}]
	Components struct {
		Parameters map[string]*Parameter
		Responses  map[string]Message
		Schemas    Ordered[*Schema]
	}
}

// Parameter is a value in a request's path, query or headers.
type Parameter struct {
	Ref                   string `yaml:"$ref"`
	Name, In, Description string
	Required              bool
	Schema                *Schema
}

// Message is the body of a request, or a reply.
type Message struct {
	Ref         string `yaml:"$ref"`
	Description string
	Content     Ordered[struct{ Schema *Schema }]
}

// Ordered is a mapping in the contract's order, which the reference shows and a map would lose.
type Ordered[T any] []struct {
	Name  string
	Value T
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (o *Ordered[T]) UnmarshalYAML(mapping *yaml.Node) error {
	*o = make(Ordered[T], len(mapping.Content)/2)
	for i := range *o {
		(*o)[i].Name = mapping.Content[2*i].Value
		if err := mapping.Content[2*i+1].Decode(&(*o)[i].Value); err != nil {
			return err
		}
	}
	return nil
}

// Get returns the value under a name, or else zero.
func (o Ordered[T]) Get(name string) (none T) {
	for _, entry := range o {
		if entry.Name == name {
			return entry.Value
		}
	}
	return none
}

// Read returns a copy of the contract, in which an operation has its path's parameters, and refers to no shared parameter or reply.
func Read() (*Document, error) {
	var d Document
	if err := yaml.Unmarshal(bobbin.Contract, &d); err != nil {
		return nil, fmt.Errorf("read the contract: %w", err)
	}
	for _, item := range d.Paths {
		for method, op := range item.Value.Methods {
			op.Method, op.Path = strings.ToUpper(method), item.Name
			op.Parameters = slices.Concat(item.Value.Parameters, op.Parameters)
			for i, p := range op.Parameters {
				op.Parameters[i] = cmp.Or(d.Components.Parameters[path.Base(p.Ref)], p)
			}
			for i, reply := range op.Responses {
				if reply.Value.Ref != "" {
					op.Responses[i].Value = d.Components.Responses[path.Base(reply.Value.Ref)]
				}
			}
		}
	}
	return &d, nil
}

// isBytes reports whether a request or a reply is a stream of bytes of any length.
func (d *Document) isBytes(m Message) bool {
	for _, media := range m.Content {
		if d.resolve(media.Value.Schema).Format == "binary" {
			return true
		}
	}
	return false
}

// resolve returns the schema that s stands for.
func (d *Document) resolve(s *Schema) *Schema {
	if len(s.AllOf) == 1 {
		return d.resolve(s.AllOf[0])
	}
	if named := d.Components.Schemas.Get(path.Base(s.Ref)); named != nil {
		return d.resolve(named)
	}
	return s
}

// link makes a request's schema ready for use. It refuses one that states a rule that would go unchecked.
func (d *Document) link(s *Schema) (_ *Schema, err error) {
	if s == nil {
		return nil, nil
	}
	if s = d.resolve(s); s.isLinked {
		return s, nil
	}
	s.isLinked = true
	if typeNames[s.Type] == "" {
		return nil, fmt.Errorf("a schema has the type %q", s.Type)
	}
	for keyword := range s.Unread {
		if keyword != "default" && !strings.HasPrefix(keyword, "x-") { // these ask nothing of a value
			return nil, fmt.Errorf("nothing checks the keyword %s", keyword)
		}
	}
	s.Unread = nil
	if s.Pattern != "" {
		if s.pattern, err = regexp.Compile(s.Pattern); err != nil {
			return nil, err
		}
	}
	for i, property := range s.Properties {
		if s.Properties[i].Value, err = d.link(property.Value); err != nil {
			return nil, fmt.Errorf("%s: %w", property.Name, err)
		}
	}
	if s.Items, err = d.link(s.Items); err == nil {
		s.Others.Schema, err = d.link(s.Others.Schema)
	}
	return s, err
}
