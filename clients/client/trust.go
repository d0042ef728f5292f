package client

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errOtherCA = errors.New("its CA is not the one that the token names, so the token is for another cluster, or from before " +
	"the CA was replaced. If a proxy ends TLS there, give its CA with --ca-file or BOBBIN_CA_FILE")

// trust decides which servers to believe: those under the CA that the token pins, and those under the CA file.
// The system's roots stand in for the file, unless the token came from a server that serves its own CA.
type trust struct {
	pin       string
	usesRoots bool
	roots     *x509.CertPool // nil for the system's
	file      []byte
	pinned    atomic.Pointer[[]byte] // as PEM, once a server has shown it
}

func newTrust(config Config) (*trust, error) {
	// The claims are read unverified: a token comes from the cluster's operator, not from the network.
	var claims struct {
		jwt.RegisteredClaims
		CA         string `json:"ca"`
		CAOptional bool   `json:"caOptional"`
	}
	_, _, _ = jwt.NewParser().ParseUnverified(config.Token, &claims) // the server judges a token that is none
	t := &trust{pin: claims.CA, usesRoots: claims.CA == "" || claims.CAOptional || config.CAFile != ""}
	if config.CAFile == "" {
		return t, nil
	}
	saved, err := os.ReadFile(config.CAFile)
	if err == nil {
		t.file, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the CA file: %w", err)
	}
	if t.roots = x509.NewCertPool(); !t.roots.AppendCertsFromPEM(t.file) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form, which has -----BEGIN CERTIFICATE----- at the start of a line", config.CAFile)
	}
	return t, nil
}

func (t *trust) tlsConfig(host string) *tls.Config {
	if t.pin == "" {
		return &tls.Config{RootCAs: t.roots}
	}
	return &tls.Config{
		// The standard check needs the CA beforehand. VerifyConnection makes the same check once it has arrived.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if err := t.verify(state.PeerCertificates, host); err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			}
			return nil
		},
	}
}

func (t *trust) verify(chain []*x509.Certificate, host string) error {
	options := x509.VerifyOptions{DNSName: host, Roots: t.roots, Intermediates: x509.NewCertPool()}
	var pinned []byte
	for _, certificate := range chain {
		if sum := sha256.Sum256(certificate.Raw); strings.EqualFold(hex.EncodeToString(sum[:]), t.pin) {
			options.Roots = x509.NewCertPool()
			options.Roots.AddCert(certificate)
			pinned = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})
		} else {
			options.Intermediates.AddCert(certificate)
		}
	}
	if pinned == nil && !t.usesRoots {
		return errOtherCA
	}
	_, err := chain[0].Verify(options)
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown && pinned == nil {
		return errOtherCA
	}
	if err == nil && pinned != nil {
		t.pinned.Store(&pinned)
	}
	return err
}
