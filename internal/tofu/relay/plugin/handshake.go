package plugin

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// magicCookie is no secret. It tells a provider that it was not started by hand.
const magicCookie = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"

// hostName is the name in the certificates of both ends.
const hostName = "localhost"

// newIdentity makes the certificate of the one client that a provider will accept.
func newIdentity() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: hostName}, DNSNames: []string{hostName},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}, err
}

func handshakeVariables(identity tls.Certificate) []string {
	return []string{
		"TF_PLUGIN_MAGIC_COOKIE=" + magicCookie,
		"PLUGIN_PROTOCOL_VERSIONS=5,6",
		"PLUGIN_MIN_PORT=10000",
		"PLUGIN_MAX_PORT=25000",
		"PLUGIN_CLIENT_CERT=" + string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: identity.Certificate[0]})),
	}
}

// connect follows a provider's first line, which has the form
// 1|PROTOCOL|NETWORK|ADDRESS|grpc|CERTIFICATE.
func connect(ctx context.Context, line string, identity tls.Certificate) (protocol int, conn *http.ClientConn, err error) {
	parts := strings.Split(strings.TrimSpace(line), "|")
	if len(parts) < 6 || parts[0] != "1" || parts[4] != "grpc" {
		// The line is not quoted, since escapes would hide a secret from the masker.
		return 0, nil, fmt.Errorf("its first line is not the handshake of a provider: %s", line)
	}
	if protocol, _ = strconv.Atoi(parts[1]); protocol != 5 && protocol != 6 {
		return 0, nil, fmt.Errorf("it speaks protocol %s, not 5 or 6", parts[1])
	}
	trusted, err := trust(parts[5])
	if err != nil {
		return 0, nil, fmt.Errorf("its certificate can't be read: %w", err)
	}
	transport := &http.Transport{
		Protocols:          new(http.Protocols),
		DisableCompression: true,
		TLSClientConfig:    &tls.Config{Certificates: []tls.Certificate{identity}, RootCAs: trusted, ServerName: hostName},
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, parts[2], parts[3])
		},
	}
	transport.Protocols.SetHTTP2(true)
	conn, err = transport.NewClientConn(ctx, "https", net.JoinHostPort(hostName, "443"))
	return protocol, conn, err
}

func trust(encoded string) (*x509.CertPool, error) {
	der, err := base64.RawStdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	pool.AddCert(certificate)
	return pool, nil
}
