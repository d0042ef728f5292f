package service

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/handlers/contract"
)

func TestRolesAreTheContracts(t *testing.T) {
	operations, err := contract.Load()
	require.NoError(t, err)
	stated := map[string][]Role{}
	for _, op := range operations {
		for _, role := range op.Roles {
			stated[op.ID] = append(stated[op.ID], Role(role))
		}
	}
	assert.Equal(t, stated, rolesOf)
}

// The service here has no parts, so a method that goes to work for a caller panics.
func TestEveryOperationRefusesEveryOtherRoleBeforeItDoesAnything(t *testing.T) {
	operationOf := map[string]string{
		"getstanding": "getApp", "liststandings": "listApps", "countapps": "listApps", "countunendedapps": "listApps",
		"rehearse": "checkAsk", "measurelisted": "listContainers",
		"getcensus": "getCluster", "listqueueusers": "listQueues", "applyconfigfile": "applyConfig", "beginsession": "createSignInLink",
	}
	for operation := range rolesOf {
		operationOf[strings.ToLower(operation)] = operation
	}
	for method, bound := range reflect.ValueOf(new(Service)).Methods() {
		if in := bound.Type(); in.NumIn() < 2 || in.In(1) != reflect.TypeFor[*Caller]() {
			continue
		}
		name := strings.ToLower(method.Name)
		require.Contains(t, operationOf, name)
		for _, role := range []Role{"", Admin, User, Monitor, Join, Node, Master} {
			if !slices.Contains(rolesOf[operationOf[name]], role) {
				require.ErrorContains(t, callAs(t.Context(), bound, role), "needs a token with the role", "%s by %q", method.Name, role)
			}
		}
		delete(operationOf, name)
	}
	// Pieces go to the methods for whole files, and a link to the web interface holds only the caller's own token.
	assert.ElementsMatch(t, []string{"uploadFilePiece", "uploadResultsPiece", "createSignInLink"}, slices.Collect(maps.Values(operationOf)), "these have no method")
}

func callAs(ctx context.Context, method reflect.Value, role Role) error {
	args := []reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(&Caller{Role: role})}
	for i := len(args); i < method.Type().NumIn(); i++ {
		args = append(args, reflect.Zero(method.Type().In(i)))
	}
	results := method.Call(args)
	err, _ := reflect.TypeAssert[error](results[len(results)-1])
	return err
}

func TestBoundsAreTheContracts(t *testing.T) {
	document, err := openapi3.NewLoader().LoadFromData(bobbin.Contract)
	require.NoError(t, err)
	text := func(n int) string { return strings.Repeat("é", n) }
	names := func(n int) (list []string) {
		for i := range n {
			list = append(list, strconv.Itoa(i))
		}
		return list
	}
	type sub = record.Submission
	for path, set := range map[string]func(s *sub, n int){
		"name":                       func(s *sub, n int) { s.Name = text(n) },
		"type":                       func(s *sub, n int) { s.Type = text(n) },
		"queue":                      func(s *sub, n int) { s.Queue = text(n) },
		"priority":                   func(s *sub, n int) { s.Priority = &n },
		"tags":                       func(s *sub, n int) { s.Tags = names(n) },
		"tags.*":                     func(s *sub, n int) { s.Tags = []string{text(n)} },
		"master.resources.memoryMiB": func(s *sub, n int) { s.Master.Request.Resources.MemoryMiB = int64(n) },
		"master.resources.vcores":    func(s *sub, n int) { s.Master.Request.Resources.MilliCores = int64(n) * resource.Unit },
		"master.resources.custom.*":  func(s *sub, n int) { s.Master.Request.Resources.Custom["a"] = int64(n) * resource.Unit },
		"master.resources.custom":    func(s *sub, n int) { fill(s.Master.Request.Resources.Custom, names(n)) },
		"master.placement.partition": func(s *sub, n int) { s.Master.Request.Placement.Partition = text(n) },
		"master.launch.command":      func(s *sub, n int) { s.Master.Launch.Command = names(n) },
		"master.launch.command.*":    func(s *sub, n int) { s.Master.Launch.Command = []string{text(n)} },
		"master.launch.env":          func(s *sub, n int) { fill(s.Master.Launch.Env, names(n)) },
		"master.launch.env.*":        func(s *sub, n int) { s.Master.Launch.Env["A"] = text(n) },
	} {
		check := func(n int) error {
			s := sub{Name: "a", Master: new(record.Master)}
			s.Master.Request.Resources.Custom, s.Master.Launch.Env = map[string]int64{}, map[string]string{}
			set(&s, n)
			return checkSubmission(&s)
		}
		schema := document.Components.Schemas["Submission"].Value
		for step := range strings.SplitSeq(path, ".") {
			schema = cmp.Or(schema.Properties[step], schema.Items, schema.AdditionalProperties.Schema).Value
		}
		most := int(*cmp.Or(schema.MaxLength, schema.MaxItems, schema.MaxProps, new(uint64(*cmp.Or(schema.Max, new(0.0))))))
		require.NoError(t, check(most), path)
		require.Error(t, check(most+1), path)
		if schema.Min != nil {
			require.NoError(t, check(int(*schema.Min)), path)
			require.Error(t, check(int(*schema.Min)-1), path)
		}
	}
}

func fill[T any](m map[string]T, keys []string) {
	for _, key := range keys {
		m[key] = *new(T)
	}
}
