package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/tunnel"
)

const portTimeout = 5 * time.Second

// answer dials the node's end of a stream. If that fails or is hung up without a word, the caller tries again.
func (n *node) answer(order api.StreamOrder) {
	ctx, cancel := context.WithCancel(n.ctx)
	serve := n.serverOf(ctx, order, cancel)
	n.workers.Go(func() {
		defer cancel()
		conn, err := tunnel.Answer(n.ctx, n.server.bulk, n.server.registration.Name, order.ID)
		if err != nil {
			n.config.Log.Warn("cannot answer a stream", "container", order.ContainerID, "error", err)
			return
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		serve(conn)
	})
}

// serverOf chooses what is done with a stream, which end ends.
func (n *node) serverOf(ctx context.Context, order api.StreamOrder, end context.CancelFunc) func(net.Conn) {
	refuse := func(code, format string) func(net.Conn) {
		return func(conn net.Conn) { tunnel.Refuse(conn, tunnel.Refusal(code, format, order.ContainerID)) }
	}
	c, home := n.containers[order.ContainerID], n.link // which may still have the last output of one that has ended
	if c != nil {
		home = cmp.Or(c.link, home)
	}
	switch {
	case c != nil && (c.phase < supervised || c.starting):
		return func(net.Conn) {}
	case order.Kind == api.StreamKindForward && (c == nil || c.phase != supervised):
		return refuse(api.StreamEnded, "%s has ended")
	case order.Kind == api.StreamKindForward:
		owner := c.owner
		return func(conn net.Conn) {
			defer context.AfterFunc(c.running, end)() // a forwarded port lasts no longer than its container
			tunnel.ServePort(conn, func() (*net.TCPConn, error) { return n.dialOwnPort(ctx, owner, uint16(order.Port)) })
		}
	case home.Version != supervisor.Version:
		return refuse(api.StreamUnsupported, "%s was started before its node was upgraded, and cannot be entered")
	}
	return func(conn net.Conn) {
		local, err := home.OpenStream(order)
		if err != nil {
			n.config.Log.Warn("cannot pass a stream to the supervisor", "container", order.ContainerID, "error", err)
			return
		}
		tunnel.Splice(conn, local)
	}
}

// dialOwnPort connects to a port of this machine, on its loopback or else at its own address. The
// socket belongs to the container's account, so a firewall treats it as one of the container's own.
func (n *node) dialOwnPort(ctx context.Context, owner account.Account, port uint16) (conn *net.TCPConn, err error) {
	ctx, cancel := context.WithTimeout(ctx, portTimeout)
	defer cancel()
	var first error
	connects := func(ip netip.Addr) bool {
		err := owner.Do(func() (err error) {
			conn, err = new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(ip, port))
			return err
		})
		first = cmp.Or(first, err)
		return err == nil
	}
	node := n.server.registration
	if connects(netip.AddrFrom4([4]byte{127, 0, 0, 1})) || connects(netip.IPv6Loopback()) ||
		slices.ContainsFunc(ownAddresses(ctx, cmp.Or(node.Address, node.Name)), connects) {
		return conn, nil
	}
	if errno, ok := errors.AsType[syscall.Errno](first); ok {
		first = errno
	}
	return nil, fmt.Errorf("cannot connect to port %d on %s: %w", port, node.Name, first)
}

// ownAddresses returns those of the host's addresses that are this machine's. A name may lead anywhere.
func ownAddresses(ctx context.Context, host string) []netip.Addr {
	named, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // a node's name need not be a host's
	interfaces, _ := net.InterfaceAddrs()
	var own []netip.Addr
	for _, ip := range named {
		isIt := func(address net.Addr) bool {
			network, ok := address.(*net.IPNet)
			return ok && network.IP.Equal(ip.AsSlice())
		}
		if ip.IsLoopback() || slices.ContainsFunc(interfaces, isIt) {
			own = append(own, ip.Unmap())
		}
	}
	return own
}
