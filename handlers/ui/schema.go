package ui

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/handlers/contract"
)

// targetOf is the name of the schema that this one stands for, if any.
func targetOf(s *contract.Schema) string {
	switch {
	case len(s.AllOf) == 1:
		return targetOf(s.AllOf[0])
	case s.Ref != "":
		return path.Base(s.Ref)
	}
	return ""
}

func limitsOf(s *contract.Schema) string {
	var limits []string
	add := func(format string, limit any, isStated bool) {
		if isStated {
			limits = append(limits, fmt.Sprintf(format, limit))
		}
	}
	add("from %.16g", api.OrZero(s.Minimum), s.Minimum != nil)
	add("up to %.16g", api.OrZero(s.Maximum), s.Maximum != nil)
	add("up to %d characters", s.MaxLength, s.MaxLength > 0)
	add("up to %d items", s.MaxItems, s.MaxItems > 0)
	add("up to %d entries", s.MaxProperties, s.MaxProperties > 0)
	add("matches %s", s.Pattern, s.Pattern != "")
	return capitalised(strings.Join(limits, ", "))
}

func exampleOf(s *contract.Schema) string {
	text, _ := json.Marshal(s.Example) // it came from YAML whose keys are all strings
	return string(text)
}

// paragraphs splits a description. Each item of a list is a paragraph too.
func paragraphs(description string) []string {
	return strings.Split(strings.ReplaceAll(strings.TrimSpace(description), "\n- ", "\n\n• "), "\n\n")
}
