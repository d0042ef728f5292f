// Package client connects Go programs to a Bobbin server.
//
// A [Client] has a method for every operation of the contract. Wrap the call
// in [Decode], [Done] or [Stream], according to what it returns:
//
//	c, err := client.FromEnvironment()
//	app, err := client.Decode[api.App](c.GetApp(ctx, id, nil))
//
// A refusal is an [*api.Problem], and a call that got no answer is an [*UnreachableError].
package client

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	connectTimeout = 10 * time.Second
	// A parked call is silent, so only pings can tell it from a dead connection.
	pingAfter   = 10 * time.Second
	pingTimeout = 10 * time.Second
)

// Config says which server to call, and as whom.
type Config struct {
	URL   string `json:"url"`
	Token string `json:"token"`
	// CAFile holds the certificates to trust in place of the system's. A token that pins a CA overrides it.
	CAFile string `json:"caFile,omitempty"`
}

// Client calls one server. It is safe for concurrent use.
type Client struct {
	*api.Client

	url       string
	token     atomic.Pointer[string]
	trust     *trust
	transport *http.Transport
}

// New returns a client. It connects on its first call.
func New(config Config) (*Client, error) {
	server, err := parseURL(config.URL)
	if err != nil {
		return nil, err
	}
	if strings.ContainsFunc(config.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token holds spaces or other characters that no token has: copy it again, as one word")
	}
	c := &Client{url: server.String(), trust: &trust{}, transport: newTransport(server)}
	if server.Scheme == "https" {
		if c.transport.TLSClientConfig, err = c.trust.configure(server.Hostname(), config); err != nil {
			return nil, err
		}
	}
	c.SetToken(config.Token)
	c.Client = &api.Client{Server: c.url + "/", Client: doerFunc(c.do)}
	return c, nil
}

// URL returns the server's address, without a slash at its end.
func (c *Client) URL() string { return c.url }

// Token returns the token that calls carry.
func (c *Client) Token() string { return *c.token.Load() }

// SetToken makes later calls carry a renewed token. Which CA is trusted does not change.
func (c *Client) SetToken(token string) { c.token.Store(&token) }

// CA returns, as PEM, what the client trusts in place of the system's roots, or nil if there is
// no such thing. A pinned CA is known only once a call has reached the server.
func (c *Client) CA() []byte { return c.trust.pem() }

// Close drops the connections that no call is using.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

type doerFunc func(*http.Request) (*http.Response, error)

func (f doerFunc) Do(request *http.Request) (*http.Response, error) { return f(request) }

// do returns a response only for success. It follows no redirect, so the token goes nowhere else.
func (c *Client) do(request *http.Request) (*http.Response, error) {
	if token := c.Token(); token != "" && request.Header.Get("Authorization") == "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, c.unanswered(request.Context(), err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, c.refusal(response)
	}
	response.Body = &body{ReadCloser: response.Body, client: c, request: request}
	return response, nil
}

func parseURL(text string) (*url.URL, error) {
	server, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
	if err != nil || server.Hostname() == "" || server.Scheme != "http" && server.Scheme != "https" {
		return nil, fmt.Errorf("%.80q is not a server's URL: write one such as https://head.example:8088", text)
	}
	if server.User != nil || server.RawQuery != "" || server.Fragment != "" {
		return nil, fmt.Errorf("a server's URL has no user, query or fragment: write %s://%s", server.Scheme, server.Host)
	}
	server.Host = strings.ToLower(server.Host)
	if server.Scheme == "http" && !isLoopback(server.Hostname()) {
		return nil, fmt.Errorf("%s would carry the token unencrypted beyond this machine: use https://%s", server, server.Host)
	}
	return server, nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// newTransport prefers HTTP/2, where cancelling a parked call costs one frame and not a connection.
func newTransport(server *url.URL) *http.Transport {
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		DisableCompression:  true,
		Protocols:           new(http.Protocols),
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
	}
	if server.Scheme == "http" {
		transport.Protocols.SetUnencryptedHTTP2(true)
		return transport
	}
	transport.Protocols.SetHTTP1(true)
	transport.Protocols.SetHTTP2(true)
	transport.Proxy = http.ProxyFromEnvironment // which leaves loopback alone
	return transport
}
