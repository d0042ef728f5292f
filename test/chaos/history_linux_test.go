package chaos_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/test/harness"
)

const (
	writers = 2
	// callPause bounds the load.
	callPause = 25 * time.Millisecond
	// readTimeout is short, so that a paused server wakes to reads of what it has missed.
	readTimeout = 250 * time.Millisecond
)

// An action is done to the application with one name. It is a read, or names the state that it leads to.
type action struct {
	name string
	to   api.AppState
}

const absent api.AppState = ""

// applications is the model: each is absent, then accepted, then killed. Only a submission finds it absent.
var applications = porcupine.Model{
	Init: func() any { return absent },
	Step: func(state, input, output any) (bool, any) {
		if to := input.(action).to; to != absent {
			return (state == absent) == (to == api.AppStateACCEPTED), to
		}
		return output == state, state
	},
	Partition: func(all []porcupine.Operation) [][]porcupine.Operation {
		byName := map[string][]porcupine.Operation{}
		for _, op := range all {
			name := op.Input.(action).name
			byName[name] = append(byName[name], op)
		}
		return slices.Collect(maps.Values(byName))
	},
}

// history records submissions and kills through any server, and reads from each server in particular.
type history struct {
	t       *testing.T
	admin   *client.Client
	began   time.Time
	stop    func()
	started atomic.Int64
	killed  atomic.Int64

	mu         sync.Mutex
	operations []porcupine.Operation
}

func record(t *testing.T, s *harness.Servers) *history {
	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	h := &history{t: t, admin: s.Admin, began: time.Now(), stop: func() { cancel(); callers.Wait() }}
	t.Cleanup(h.stop)
	repeat := func(call func()) {
		callers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(callPause) {
				call()
			}
		})
	}
	for range writers {
		repeat(h.submitAndKill)
	}
	for _, server := range s.All {
		c := (&harness.Cluster{Sandbox: s.Sandbox, URL: server.URL}).Client(s.Admin.Token())
		repeat(func() {
			ctx, cancel := context.WithTimeout(ctx, readTimeout)
			defer cancel()
			_ = h.read(ctx, c, h.started.Load()-rand.Int64N(2*writers)) // one that fails shows nothing
		})
	}
	return h
}

func nameOf(number int64) string { return fmt.Sprintf("write-%08d", number) }

func (h *history) note(act action, call func() (api.AppState, error)) error {
	called := time.Since(h.began)
	state, err := call()
	returned := time.Since(h.began)
	if err == nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.operations = append(h.operations, porcupine.Operation{Input: act, Output: state, Call: int64(called), Return: int64(returned)})
	}
	return err
}

// submitAndKill repeats each write until it is acknowledged, so none is left in doubt.
func (h *history) submitAndKill() {
	ctx, name := h.t.Context(), nameOf(h.started.Add(1))
	var id api.AppID
	err := h.note(action{name, api.AppStateACCEPTED}, func() (api.AppState, error) {
		app, err := client.Retry(ctx, harness.Patience, func() (api.Submitted, error) {
			return client.Decode[api.Submitted](h.admin.SubmitApp(ctx, &api.SubmitAppParams{IdempotencyKey: &name}, api.Submission{Name: name}))
		})
		id = app.ID
		return absent, err
	})
	if err == nil {
		time.Sleep(callPause)
		err = h.note(action{name, api.AppStateKILLED}, func() (api.AppState, error) {
			return client.Retry(ctx, harness.Patience, func() (api.AppState, error) { return absent, client.Done(h.admin.KillApp(ctx, id)) })
		})
	}
	if ctx.Err() == nil && assert.NoError(h.t, err, name) {
		h.killed.Add(1)
	}
}

func (h *history) read(ctx context.Context, c *client.Client, number int64) error {
	name := nameOf(number)
	return h.note(action{name: name}, func() (api.AppState, error) {
		apps, err := client.Collect(c.Apps(ctx, api.ListAppsParams{Name: &name}), 0)
		if err != nil || len(apps) == 0 {
			return absent, err
		}
		assert.Len(h.t, apps, 1, "%s was taken twice", name)
		return apps[0].State, nil
	})
}

// awaitWrites returns once more writes are acknowledged than can have been under way.
func (h *history) awaitWrites() {
	enough := h.killed.Load() + 2*writers
	harness.Await(h.t, "writes to be acknowledged", func() bool { return h.killed.Load() >= enough })
}

// check ends the load, requires that no write is lost and that the history is linearizable, and returns its length.
func (h *history) check() int {
	h.stop()
	ctx := h.t.Context()
	apps, err := client.Retry(ctx, harness.Patience, func() ([]api.App, error) {
		return client.Collect(h.admin.Apps(ctx, api.ListAppsParams{Limit: new(1000)}), 0)
	})
	require.NoError(h.t, err)
	apps = slices.DeleteFunc(apps, func(app api.App) bool {
		return !strings.HasPrefix(app.Name, "write-") || app.State != api.AppStateKILLED
	})
	require.Len(h.t, apps, int(h.started.Load()), "acknowledged submissions and kills")
	require.Equal(h.t, porcupine.Ok, porcupine.CheckOperationsTimeout(applications, h.operations, harness.Patience))
	return len(h.operations)
}

func TestTheModelRefusesAStaleRead(t *testing.T) {
	submit := porcupine.Operation{Input: action{"app", api.AppStateACCEPTED}, Call: 0, Return: 2}
	read := porcupine.Operation{Input: action{name: "app"}, Output: absent, Call: 1, Return: 4}
	assert.True(t, porcupine.CheckOperations(applications, []porcupine.Operation{submit, read}))
	read.Call = 3
	assert.False(t, porcupine.CheckOperations(applications, []porcupine.Operation{submit, read}))
}
