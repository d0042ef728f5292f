package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/clients/heartbeat"
	"github.com/bobbin-cluster/bobbin/core/pause"
)

const (
	// callTimeout bounds a call that the server has no reason to hold.
	callTimeout  = 30 * time.Second
	refusalPause = 500 * time.Millisecond
)

// identity is what lets the node register again under its name.
type identity struct {
	Name   string `json:"name"`
	Secret string `json:"secret"`
	Token  string `json:"token,omitempty"`
}

func readIdentity(path string) (id identity, err error) {
	saved, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(saved, &id)
	}
	return id, err
}

// HasJoined reports whether the node of a data directory has a token of its own.
func HasJoined(dataDir string) bool {
	id, _ := readIdentity(filepath.Join(dataDir, identityFile))
	return id.Token != ""
}

// server is the node's standing with the server. One goroutine at a time registers;
// the other calls are safe for concurrent use.
type server struct {
	*client.Client
	// bulk carries output and files on a connection of its own, so that they never hold up a heartbeat.
	bulk         *client.Client
	log          *slog.Logger
	registration api.NodeRegistration
	joinToken    string
	saving       sync.Mutex // guards the identity once the node runs
	identity     identity
	path         string                 // of the identity
	token        atomic.Pointer[string] // the node's own, or empty
	absent       atomic.Bool
	pushLimit    pushLimit   // how much output one call carries
	pushIsStuck  atomic.Bool // not even the smallest such call has got through since the last that did
}

func openServer(config *Config, registration api.NodeRegistration) (s *server, err error) {
	s = &server{log: config.Log, registration: registration, joinToken: config.Token, path: filepath.Join(config.DataDir, identityFile)}
	if s.identity, err = readIdentity(s.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the node's identity in %s: restore the file, or delete it and remove the node from the cluster: %w", s.path, err)
	}
	if s.identity.Token == "" && config.Token == "" {
		return nil, errors.New("this node has not joined yet, so it needs a token: make one with `bobbin token create --join`")
	}
	// A node keeps its name when the machine's changes.
	name := cmp.Or(config.Name, s.identity.Name)
	if name == "" {
		if name, err = os.Hostname(); err != nil {
			return nil, err
		}
	}
	if s.identity.Token != "" && name != s.identity.Name {
		return nil, fmt.Errorf("%s belongs to the node %s: keep that name, or give %s a data directory of its own", config.DataDir, s.identity.Name, name)
	}
	for _, c := range []**client.Client{&s.Client, &s.bulk} {
		if *c, err = client.New(client.Config{URL: config.Server, Token: cmp.Or(config.Token, s.identity.Token), CAFile: config.CAFile, Log: config.Log}); err != nil {
			return nil, err
		}
	}
	s.token.Store(new(s.identity.Token))
	s.identity.Name, s.identity.Secret = name, cmp.Or(s.identity.Secret, rand.Text())
	s.registration.Name, s.registration.Secret = name, s.identity.Secret
	if s.registration.Instance, err = instanceOf(config.DataDir); err == nil && s.identity.Token == "" {
		err = s.save()
	}
	return s, err
}

func (s *server) close() {
	s.Close()
	s.bulk.Close()
}

func (s *server) save() error {
	text, err := json.Marshal(s.identity)
	if err != nil {
		return err
	}
	return client.WriteSecret(s.path, text)
}

func (s *server) renew(token string) {
	s.SetToken(token)
	s.bulk.SetToken(token)
	s.token.Store(&token)
}

// saveToken writes the latest token to the disk, which may hang.
func (s *server) saveToken() {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.identity.Token = *s.token.Load()
	if err := s.save(); err != nil {
		s.log.Warn("cannot save the node's token, so a restart may need a join token", "error", err)
	}
}

// register tries the node's own token before the join token, and waits for an absent server.
func (s *server) register(ctx context.Context) (reply api.NodeRegistered, err error) {
	for _, token := range []string{*s.token.Load(), s.joinToken} {
		if token == "" {
			continue
		}
		reply, err = client.Retry(ctx, client.Forever, func() (api.NodeRegistered, error) {
			ctx, cancel := context.WithTimeout(ctx, callTimeout)
			defer cancel()
			reply, err := client.Decode[api.NodeRegistered](s.RegisterNode(ctx, s.registration, withToken(token)))
			s.notice(err)
			return reply, err
		})
		if client.Status(err) != http.StatusUnauthorized {
			break
		}
	}
	if err != nil {
		return reply, fmt.Errorf("cannot register the node %s: %w", s.registration.Name, err)
	}
	s.renew(reply.Token)
	return reply, nil
}

func withToken(token string) api.RequestEditorFn {
	return func(_ context.Context, request *http.Request) error {
		request.Header.Set("Authorization", "Bearer "+token)
		return nil
	}
}

// notice logs when the server goes and when it comes back.
func (s *server) notice(err error) {
	switch {
	case errors.Is(err, context.Canceled):
	case err == nil && s.absent.Swap(false):
		s.log.Info("the server answers again")
	case heartbeat.IsPassing(err) && client.Status(err) != http.StatusUnauthorized && !s.absent.Swap(true):
		s.log.Warn("waiting for the server", "error", err)
	}
}

// persist makes a call until it is answered, refused for good or no longer wanted.
func persist[T any](ctx context.Context, call func() (T, error)) (T, error) {
	for {
		value, err := client.Retry(ctx, client.Forever, call)
		// After the CA is replaced, the work waits for an agent that has the new one.
		if !heartbeat.IsPassing(err) && !errors.Is(err, client.ErrUntrusted) {
			return value, err
		}
		if err := pause.For(ctx, refusalPause); err != nil {
			return value, err
		}
	}
}
