package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

func serve(t *testing.T, handler http.HandlerFunc) *client.Client {
	server := httptest.NewUnstartedServer(handler)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	c, err := client.New(client.Config{URL: server.URL + "/", Token: "first"})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func reply(w http.ResponseWriter, status int, value any) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

func getApp(ctx context.Context, c *client.Client) (api.App, error) {
	return client.Decode[api.App](c.GetApp(ctx, "app", nil))
}

func TestCallsCarryTheCurrentTokenOverHTTP2(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusOK, api.App{Name: r.Proto + " " + r.URL.Path + " " + r.Header.Get("Authorization")})
	})
	for _, token := range []string{"first", "second"} {
		app, err := getApp(t.Context(), c)
		require.NoError(t, err)
		assert.Equal(t, "HTTP/2.0 /v1/apps/app Bearer "+token, app.Name)
		c.SetToken("second")
	}
}

func TestHTTPSToAPlainPortNamesTheFix(t *testing.T) {
	plain := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(plain.Close)
	c, err := client.New(client.Config{URL: "https://" + plain.Listener.Addr().String()})
	require.NoError(t, err)
	_, err = getApp(t.Context(), c)
	require.ErrorContains(t, err, "write http://")
	assert.False(t, client.Repeatable(err))
}

func TestErrorsTellRefusedFromUnreachable(t *testing.T) {
	for name, test := range map[string]struct {
		handler                 http.HandlerFunc
		code, message           string
		status                  int
		unreachable, repeatable bool
	}{
		"refusal": {handler: func(w http.ResponseWriter, _ *http.Request) {
			reply(w, http.StatusNotFound, api.Problem{Code: "unknown_app", Detail: "there is no such app"})
		}, code: "unknown_app", status: 404, message: "there is no such app"},
		"busy": {handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "1")
			reply(w, http.StatusTooManyRequests, api.Problem{Code: "busy", Detail: "later"})
		}, code: "busy", status: 429, message: "later", repeatable: true},
		"redirect": {handler: func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		}, message: "answered 302", unreachable: true, repeatable: true},
		"proxy": {handler: func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "no upstream", http.StatusBadGateway)
		}, message: "a proxy answered 502", unreachable: true, repeatable: true},
		"cut reply": {handler: func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"name":`)
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}, message: "cannot reach", unreachable: true, repeatable: true},
		"cut refusal": {handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(http.StatusServiceUnavailable)
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}, message: "it answered 503 Service Unavailable, and broke off", unreachable: true, repeatable: true},
		"cut reply that a proxy ends well": {handler: func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"name":`)
		}, message: "cut short", unreachable: true, repeatable: true},
		"a page to log in on": {handler: func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "<html>")
		}, message: "a proxy answered 200", unreachable: true, repeatable: true},
		"a gateway's own problem document": {handler: func(w http.ResponseWriter, _ *http.Request) {
			reply(w, http.StatusUnauthorized, api.Problem{Detail: "who are you?"})
		}, message: "a proxy answered 401", unreachable: true, repeatable: true},
		"too large for a proxy": {handler: func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "too large", http.StatusRequestEntityTooLarge)
		}, message: client.ErrTooLargeForProxy.Error()},
		"another program": {handler: func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "[]")
		}, message: "not a Bobbin server's"},
	} {
		t.Run(name, func(t *testing.T) {
			c := serve(t, test.handler)
			_, err := getApp(t.Context(), c)
			require.ErrorContains(t, err, test.message)
			assert.Equal(t, test.code, client.Code(err))
			assert.Equal(t, test.status, client.Status(err))
			assert.Equal(t, test.code != "", client.IsRefusal(err))
			assert.Equal(t, test.unreachable, client.IsUnreachable(err))
			assert.Equal(t, test.repeatable, client.Repeatable(err))
		})
	}
}

func TestACancelledCallIsNotUnreachable(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	_, err := getApp(ctx, c)
	require.ErrorIs(t, err, context.Canceled)
	assert.False(t, client.Repeatable(err))
}

func TestNewRefusesUnsafeSettings(t *testing.T) {
	for config, message := range map[client.Config]string{
		{URL: "http://head.invalid:8088"}:            "unencrypted",
		{URL: "http://localhost.invalid"}:            "unencrypted",
		{URL: "head.invalid:8088"}:                   "not a server's URL",
		{URL: "https://user:secret@head.invalid"}:    "has no user",
		{URL: "https://head.invalid", Token: "a\nb"}: `the character '\n'`,
		{URL: "https://head.invalid", Token: `"a"`}:  `the character '"'`,
	} {
		_, err := client.New(config)
		require.ErrorContains(t, err, message)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestPagesAreFetchedOnlyWhenNeeded(t *testing.T) {
	var calls atomic.Int32
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		page, _ := strconv.Atoi(r.FormValue("page"))
		list := api.AppList{Apps: []api.App{{Priority: 2 * page, Tags: []string{strconv.Itoa(page)}}, {Priority: 2*page + 1, Held: page == 0}}}
		if page < 2 {
			list.NextPage = strconv.Itoa(page + 1)
		}
		reply(w, http.StatusOK, list)
	})
	apps := c.Apps(t.Context(), api.ListAppsParams{})
	some, err := client.Collect(apps, 3)
	require.NoError(t, err)
	assert.Len(t, some, 3)
	assert.EqualValues(t, 2, calls.Load())

	all, err := client.Collect(apps, 0)
	require.NoError(t, err)
	require.Len(t, all, 6)
	assert.Equal(t, api.App{Priority: 5}, all[5], "nothing is left of an earlier page")
	assert.Equal(t, []string{"0"}, all[0].Tags, "a later page changes nothing that was yielded")
}

func TestAwaitSettledOutlastsAFailedCall(t *testing.T) {
	var calls atomic.Int32
	c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		call := calls.Add(1)
		if call == 1 {
			panic(http.ErrAbortHandler)
		}
		reply(w, http.StatusOK, api.App{Settled: call == 3})
	})
	app, err := c.AwaitSettled(t.Context(), "app", client.Forever)
	require.NoError(t, err)
	assert.True(t, app.Settled)
}

func TestRetry(t *testing.T) {
	away := &client.UnreachableError{Err: io.EOF}
	c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		reply(w, http.StatusServiceUnavailable, api.Problem{Code: "busy", Detail: "later"})
	})
	_, later := getApp(t.Context(), c)
	refused := errors.New("refused")

	synctest.Test(t, func(t *testing.T) {
		retry := func(ctx context.Context, patience time.Duration, answers ...error) (time.Duration, error) {
			start := time.Now()
			_, err := client.Retry(ctx, patience, func() (int, error) {
				answer := answers[0]
				answers = answers[min(1, len(answers)-1):]
				return 0, answer
			})
			return time.Since(start), err
		}
		took, err := retry(t.Context(), client.Forever, away, later, nil)
		require.NoError(t, err)
		assert.InDelta(t, 7, took.Seconds(), 0.2)

		took, err = retry(t.Context(), client.Forever, refused, nil)
		assert.Equal(t, refused, err)
		assert.Zero(t, took)

		took, err = retry(t.Context(), time.Minute, away)
		assert.Equal(t, away, err)
		assert.Equal(t, time.Minute, took)

		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		_, err = retry(ctx, client.Forever, away)
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}
