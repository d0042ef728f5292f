package handlers

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/handlers/contract"
)

// pipeListener accepts in-memory connections, on which a test's clock can be wound forward.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error {
	close(l)
	return nil
}

func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

// streamTo returns how a streaming operation ends for a caller who acts as told. The body has 3 bytes.
func streamTo(t *testing.T, operation string, caller func(net.Conn)) error {
	ended := make(chan error, 1)
	router := echo.New()
	router.PUT("/", func(c echo.Context) error {
		ended <- stream(&contract.Operation{ID: operation}, c, func(c echo.Context) error {
			if _, err := io.ReadAll(c.Request().Body); err != nil {
				return err
			}
			_, err := c.Response().Write(make([]byte, 1<<20))
			return err
		})
		return nil
	})
	listener, web := make(pipeListener), &http.Server{Handler: router, ReadTimeout: time.Second, WriteTimeout: time.Second}
	go web.Serve(listener) //nolint:errcheck // it ends when it is closed
	defer web.Close()
	near, far := net.Pipe()
	defer near.Close()
	listener <- far
	_, err := fmt.Fprint(near, "PUT / HTTP/1.1\r\nHost: bobbin\r\nContent-Length: 3\r\n\r\n")
	require.NoError(t, err)
	caller(near)
	return <-ended
}

func TestAStreamMayBeSlowButMustNotStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		caller := func(bytes int, beforeReading time.Duration) func(net.Conn) {
			return func(conn net.Conn) {
				for range bytes {
					time.Sleep(stallLimit / 2)
					_, err := conn.Write([]byte{0})
					require.NoError(t, err)
				}
				time.Sleep(beforeReading)
				go io.Copy(io.Discard, conn) //nolint:errcheck // the server's side is what counts
			}
		}
		require.NoError(t, streamTo(t, "uploadFile", caller(3, stallLimit/2)))
		require.ErrorIs(t, streamTo(t, "uploadFile", caller(2, 0)), os.ErrDeadlineExceeded)
		require.ErrorIs(t, streamTo(t, "getBackup", caller(3, 2*stallLimit)), os.ErrDeadlineExceeded)
		require.NoError(t, streamTo(t, "getOutput", caller(3, 24*time.Hour)))
	})
}
