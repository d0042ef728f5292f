package yarnrest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/handlers/yarnrest"
	"github.com/bobbin-cluster/bobbin/test/bobbintest"
)

// A caller calls YARN's API with one token.
type caller struct {
	t          testing.TB
	url, token string
}

func as(t testing.TB, c *bobbintest.Cluster, role api.TokenRole, user string) caller {
	issued, err := client.Decode[api.IssuedToken](c.Admin.CreateToken(t.Context(), api.TokenRequest{Role: role, User: user}))
	require.NoError(t, err)
	return caller{t, c.URL, issued.Token}
}

type reply struct {
	t      testing.TB
	status int
	header http.Header
	text   string
}

// do takes headers as names and values in turn.
func (c caller) do(method, path, body string, headers ...string) reply {
	c.t.Helper()
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.url+yarnrest.Root+path, strings.NewReader(body))
	require.NoError(c.t, err)
	if c.token != "" {
		r.SetBasicAuth("anyone", c.token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	require.NoError(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return reply{c.t, response.StatusCode, response.Header, string(text)}
}

func (c caller) get(path string) reply {
	c.t.Helper()
	return c.do(http.MethodGet, path, "").is(http.StatusOK)
}

func (c caller) newID() string {
	c.t.Helper()
	return fmt.Sprint(c.do(http.MethodPost, "/apps/new-application", "").is(http.StatusOK).at("application-id"))
}

// submission is a body with any further fields, each of which ends in a comma.
func submission(id, command, fields string) string {
	return fmt.Sprintf(`{%s "application-id": %q, "resource": {"memory": 1024, "vCores": 1},
		"am-container-spec": {"commands": {"command": %q}}}`, fields, id, command)
}

func (c caller) submit(fields string) string {
	c.t.Helper()
	id := c.newID()
	c.do(http.MethodPost, "/apps", submission(id, "work", fields)).is(http.StatusAccepted)
	return id
}

func (r reply) is(status int) reply {
	r.t.Helper()
	require.Equal(r.t, status, r.status, r.text)
	return r
}

// at returns the value at a path such as "apps.app.0.id".
func (r reply) at(path string) (value any) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.text), &value), r.text)
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		if index, err := strconv.Atoi(step); err == nil {
			value = value.([]any)[index]
		} else {
			value = value.(map[string]any)[step]
		}
	}
	return value
}

// has requires the object at a path to have these fields, among others.
func (r reply) has(path, fields string) reply {
	r.t.Helper()
	require.Subset(r.t, r.at(path), reply{t: r.t, text: fields}.at(""))
	return r
}

// column returns one field of each object in a list.
func (r reply) column(path, field string) []string {
	r.t.Helper()
	column := []string{}
	for _, item := range r.at(path).([]any) {
		column = append(column, fmt.Sprint(item.(map[string]any)[field]))
	}
	return column
}

func (r reply) refuses(status int, words ...string) {
	r.t.Helper()
	message := r.is(status).text
	if status != http.StatusForbidden {
		message = r.at("RemoteException.message").(string)
	}
	for _, word := range words {
		require.Contains(r.t, message, word)
	}
}

// samples reads files of other projects. They are not ours to ship, so they lie beside the repository or are absent.
func samples(t *testing.T, kind string) map[string]string {
	dir := filepath.Join("..", "..", "..", "shared", "samples", kind)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("there is no ../shared/samples/%s beside the repository", kind)
	}
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		files[entry.Name()] = string(text)
	}
	require.NotEmpty(t, files)
	return files
}

func await(t *testing.T, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !met(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited for a minute")
	}
}
