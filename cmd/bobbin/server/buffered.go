package server

import (
	"bufio"
	"net"
)

// bufferedListener is for connections without TLS, on which net/http would make two system calls for each HTTP/2 frame.
type bufferedListener struct{ net.Listener }

func (l bufferedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return bufferedConn{conn.(*net.TCPConn), bufio.NewReader(conn)}, nil
}

// bufferedConn keeps the methods of TCP, with which net/http sends files and closes gently.
type bufferedConn struct {
	*net.TCPConn
	reader *bufio.Reader
}

func (c bufferedConn) Read(into []byte) (int, error) { return c.reader.Read(into) }
