package server

import (
	"crypto/tls"
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyLoopbackIsPlainAndEachAddressHasAUsableURL(t *testing.T) {
	hostname, err := os.Hostname()
	require.NoError(t, err)
	for _, test := range []struct{ stated, bound, local, public string }{
		{"127.0.0.1", "127.0.0.1", "http://127.0.0.1:8088", "http://127.0.0.1:8088"},
		{"localhost", "::1", "http://[::1]:8088", "http://[::1]:8088"},
		{"", "::", "https://127.0.0.1:8088", "https://" + hostname + ":8088"},
		{"0.0.0.0", "::", "https://127.0.0.1:8088", "https://" + hostname + ":8088"},
		{"head.example", "192.0.2.1", "https://head.example:8088", "https://head.example:8088"},
	} {
		port := &endpoint{host: test.stated, TCPAddr: &net.TCPAddr{IP: net.ParseIP(test.bound), Port: 8088}}
		if port.needsTLS(nil) {
			port.tls = &tls.Config{}
		}
		local, public := port.urls(nil)
		assert.Equal(t, []string{test.local, test.public}, []string{local, public})
	}
}
