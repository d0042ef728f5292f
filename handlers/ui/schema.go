package ui

import (
	"encoding/json"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"
)

type schema struct {
	Ref                                string `yaml:"$ref"`
	Type, Format, Description, Pattern string
	Enum, Required                     []string
	Properties                         ordered[*schema]
	Items                              *schema
	Values                             *schema   `yaml:"additionalProperties"`
	AllOf                              []*schema `yaml:"allOf"`
	Example                            any

	Minimum, Maximum string
	MaxLength        string `yaml:"maxLength"`
	MaxItems         string `yaml:"maxItems"`
	MaxProperties    string `yaml:"maxProperties"`
}

// UnmarshalYAML reads `additionalProperties: false` as a schema of nothing.
func (s *schema) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	type plain schema
	return node.Decode((*plain)(s))
}

// target is the name of the schema that this one stands for, if any.
func (s *schema) target() string {
	switch {
	case len(s.AllOf) == 1:
		return s.AllOf[0].target()
	case s.Ref != "":
		return path.Base(s.Ref)
	}
	return ""
}

func (s *schema) isMap() bool { return s.Values != nil && s.Values.Type+s.Values.Ref != "" }

func (s *schema) limits() string {
	var limits []string
	for _, limit := range [][3]string{
		{"from ", s.Minimum, ""},
		{"up to ", s.Maximum, ""},
		{"up to ", s.MaxLength, " characters"},
		{"up to ", s.MaxItems, " items"},
		{"up to ", s.MaxProperties, " entries"},
		{"matches ", s.Pattern, ""},
	} {
		if limit[1] != "" {
			limits = append(limits, strings.Join(limit[:], ""))
		}
	}
	return capitalised(strings.Join(limits, ", "))
}

func (s *schema) example() string {
	text, _ := json.Marshal(s.Example) // it came from YAML whose keys are all strings
	return string(text)
}

// paragraphs splits a description. Each item of a list is a paragraph too.
func paragraphs(description string) []string {
	return strings.Split(strings.ReplaceAll(strings.TrimSpace(description), "\n- ", "\n\n• "), "\n\n")
}
