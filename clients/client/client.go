// Package client connects Go programs to a Bobbin server.
//
// A [Client] has a method for every operation of the contract. Wrap the call
// in [Decode], [Done] or [Stream], according to what it returns:
//
//	c, err := client.FromEnvironment()
//	app, err := client.Decode[api.App](c.GetApp(ctx, id, nil))
//
// Bobbin's refusal is an [*api.Problem]. A call that got no answer, or only a proxy's, is an [*UnreachableError].
package client

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

// Config says which server to call, and as whom.
type Config struct {
	// URL may name several servers of one cluster, separated by commas.
	URL   string `json:"url"`
	Token string `json:"token"`
	// CAFile holds the certificates to trust in place of the system's. A CA that the token pins is trusted too.
	CAFile string `json:"caFile,omitempty"`
	// Log is told of a server that is passed over because it is another cluster's. The default is [slog.Default].
	Log *slog.Logger `json:"-"`
}

// Client calls one cluster. It is safe for concurrent use.
type Client struct {
	*api.Client

	url     string
	token   atomic.Pointer[string]
	trust   *trust
	log     *slog.Logger
	servers []*server
	current atomic.Int32 // the server that is tried first
	isSlow  atomic.Bool  // the short timeouts have proved too short, and no connection has been quick since
}

// New returns a client. It connects on its first call.
func New(config Config) (*Client, error) {
	urls, spelling, err := parseURLs(config.URL)
	if err != nil {
		return nil, err
	}
	if err := checkToken(config.Token, "the token"); err != nil {
		return nil, err
	}
	c := &Client{url: spelling, trust: &trust{}, log: cmp.Or(config.Log, slog.Default())}
	if slices.ContainsFunc(urls, func(address *url.URL) bool { return address.Scheme == "https" }) {
		if c.trust, err = newTrust(config); err != nil {
			return nil, err
		}
	}
	for _, address := range urls {
		var secure *tls.Config
		if address.Scheme == "https" {
			secure = c.trust.tlsConfig(address.Hostname())
		}
		c.servers = append(c.servers, &server{url: address, short: newTransport(secure, shortTimeouts), long: newTransport(secure, longTimeouts)})
	}
	c.SetToken(config.Token)
	c.Client = &api.Client{Server: urls[0].String() + "/", Client: doerFunc(c.do)}
	return c, nil
}

// As returns a client with another token, which shares this one's connections.
func (c *Client) As(token string) *Client {
	other := &Client{url: c.url, trust: c.trust, log: c.log, servers: c.servers}
	other.current.Store(c.current.Load())
	other.SetToken(token)
	other.Client = &api.Client{Server: c.Server, Client: doerFunc(other.do)}
	return other
}

// URL returns the servers' addresses, separated by commas and without a slash at their ends.
func (c *Client) URL() string { return c.url }

// CurrentURL returns the address of the one server that calls go to at present.
func (c *Client) CurrentURL() string { return c.servers[c.current.Load()].url.String() }

// Token returns the token that calls carry.
func (c *Client) Token() string { return *c.token.Load() }

// SetToken makes later calls carry a renewed token. Which CA is trusted does not change.
func (c *Client) SetToken(token string) { c.token.Store(&token) }

// CA returns, as PEM, what the client trusts in place of the system's roots, or nil if there is
// no such thing. A pinned CA is known only once a call has reached the server.
func (c *Client) CA() []byte { return slices.Concat(api.OrZero(c.trust.pinned.Load()), c.trust.file) }

// Close drops the connections that no call is using.
func (c *Client) Close() {
	for _, s := range c.servers {
		s.short.CloseIdleConnections()
		s.long.CloseIdleConnections()
	}
}

type doerFunc func(*http.Request) (*http.Response, error)

func (f doerFunc) Do(request *http.Request) (*http.Response, error) { return f(request) }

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
