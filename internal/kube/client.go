// Package kube is a small client of the Kubernetes API. It has structs of its own
// for the few objects that nyl uses, since client-go's typed clients would slow the
// start of every command. Its errors carry the cluster's own reason.
package kube

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// maxRequests bounds the requests that are under way at once, less watches and execs.
const maxRequests = 32

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	// Namespace is that of the context, or of the pod that nyl runs in.
	Namespace string

	config   *rest.Config
	server   *url.URL
	http     *http.Client
	requests chan struct{}
}

// silence keeps client-go's log off the user's terminal. Whatever matters also comes back as an error.
var silence = sync.OnceFunc(func() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) })

// Connect reads the kubeconfig as kubectl does, and sends no request yet. With no context,
// it takes the current one, or else the cluster that nyl runs in.
func Connect(context string) (*Client, error) {
	silence()
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil // they would copy the user's files
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: context})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("there is no kubeconfig with a current context, and nyl does not run in a pod")
	}
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig can't be used: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig can't be used: %w", err)
	}
	return newClient(config, namespace)
}

// InPod returns a client with the service account of the pod that nyl runs in, whatever kubeconfig is there.
func InPod(namespace string) (*Client, error) {
	silence()
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	return newClient(config, namespace)
}

func newClient(config *rest.Config, namespace string) (*Client, error) {
	config.UserAgent = "nyl"
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("the cluster's address can't be used: %w", err)
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("the cluster's credentials can't be used: %w", err)
	}
	return &Client{Namespace: cmp.Or(namespace, "default"), config: config, server: server, http: client, requests: make(chan struct{}, maxRequests)}, nil
}

// Server returns the address of the cluster's API, without any credentials.
func (c *Client) Server() string {
	return (&url.URL{Scheme: c.server.Scheme, Host: c.server.Host, Path: c.server.Path}).String()
}

// Authority returns a fingerprint of the certificate authority that the client trusts, or "" for the system's.
// A cluster has several addresses, and all clusters have the same one from within, so this tells them apart better.
func (c *Client) Authority() string {
	certificates := c.config.CAData
	if len(certificates) == 0 && c.config.CAFile != "" {
		certificates, _ = os.ReadFile(c.config.CAFile) // the client could not have been made without it
	}
	var last []byte
	for block, more := pem.Decode(certificates); block != nil; block, more = pem.Decode(more) {
		last = block.Bytes
	}
	if last == nil {
		return ""
	}
	sum := sha256.Sum256(last)
	return hex.EncodeToString(sum[:12])
}
