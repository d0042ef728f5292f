// Package contract checks requests against openapi.yaml, and says in a line what is wrong with one.
package contract

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

const jsonType = "application/json"

// Operation is what the contract says of one method on one path.
type Operation struct {
	ID                   string `yaml:"operationId"`
	Method, Path         string `yaml:"-"`
	Summary, Description string
	Tags                 []string
	// Roles are the kinds of token that may call it. With none, it needs no token.
	Roles      []string `yaml:"x-roles"`
	Security   *[]any
	Parameters []*Parameter
	Request    Message `yaml:"requestBody"`
	Responses  Ordered[Message]
	CarriedID  string `yaml:"x-carries"`

	// Load works out the rest.
	Route    string     `yaml:"-"` // the method and the path together
	Streams  bool       `yaml:"-"` // its request or its reply is a stream of bytes of any length
	Upgrades bool       `yaml:"-"` // it streams through a WebSocket
	Carries  *Operation `yaml:"-"` // the one whose calls that WebSocket carries, if any
	body     *Schema    // nil unless it takes JSON
}

// Load reads every operation of the contract, ready to check requests.
func Load() ([]*Operation, error) {
	d, err := Read()
	if err != nil {
		return nil, err
	}
	operations := map[string]*Operation{}
	for _, item := range d.Paths {
		for _, op := range item.Value.Methods {
			if err := op.prepare(d); err != nil {
				return nil, fmt.Errorf("read %s in the contract: %w", op.ID, err)
			}
			operations[op.ID] = op
		}
	}
	for _, op := range operations {
		op.Carries = operations[op.CarriedID]
	}
	return slices.Collect(maps.Values(operations)), nil
}

func (op *Operation) prepare(d *Document) (err error) {
	if isPublic := op.Security != nil && len(*op.Security) == 0; len(op.Roles) == 0 && !isPublic {
		return errors.New("it has no x-roles")
	}
	for _, p := range op.Parameters {
		if p.Schema, err = d.link(p.Schema); err != nil {
			return err
		}
	}
	op.Route = op.Method + " " + op.Path
	op.Upgrades = op.Responses.Get("101").Description != "" // OpenAPI requires one of every reply
	op.Streams = op.Upgrades || d.isBytes(op.Request) || d.isBytes(op.Responses.Get("200"))
	op.body, err = d.link(op.Request.Content.Get(jsonType).Schema)
	return err
}
