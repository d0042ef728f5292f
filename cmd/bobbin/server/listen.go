package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"syscall"

	"github.com/bobbin-cluster/bobbin/handlers/certs"
)

// DefaultListen is where a server listens unless it is told otherwise.
const DefaultListen = "127.0.0.1:8088"

// endpoint is a bound port.
type endpoint struct {
	net.Listener
	host string // as it was stated
	*net.TCPAddr
	tls *tls.Config // nil only on loopback
}

func listen(options Options) (*endpoint, error) {
	stated := cmp.Or(options.Listen, DefaultListen)
	host, _, err := net.SplitHostPort(stated)
	if err != nil {
		return nil, fmt.Errorf("%q is not an address to listen on: write HOST:PORT, such as %s or 0.0.0.0:8088", stated, DefaultListen)
	}
	address, err := net.ResolveTCPAddr("tcp", stated)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", stated, err)
	}
	if options.LoopbackOnly && !address.IP.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address: to serve other machines, use `bobbin server`", stated)
	}
	var operators *tls.Config
	if options.CertFile != "" {
		if operators, err = certs.FromFiles(options.CertFile, options.KeyFile, options.Log); err != nil {
			return nil, err
		}
	}
	listener, err := net.ListenTCP("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("the address %s is already in use: stop what listens there, or choose another with --listen", stated)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", stated, errors.Unwrap(err))
	}
	return &endpoint{Listener: listener, host: host, TCPAddr: listener.Addr().(*net.TCPAddr), tls: operators}, nil
}

func (e *endpoint) needsTLS(names []string) bool { return !e.IP.IsLoopback() || len(names) > 0 }

// urls returns the URL for this machine and the one for others.
func (e *endpoint) urls(names []string) (local, public string) {
	url := func(scheme, host string) string { return scheme + "://" + net.JoinHostPort(host, strconv.Itoa(e.Port)) }
	if e.tls == nil && !e.needsTLS(names) {
		local = url("http", e.IP.String())
		return local, local
	}
	local, public = e.host, e.host
	if e.IP.IsUnspecified() {
		local = "127.0.0.1"
		public, _ = os.Hostname()
	}
	if len(names) > 0 {
		public = names[0]
	}
	return url("https", local), url("https", cmp.Or(public, local))
}
