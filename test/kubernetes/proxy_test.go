//go:build kubernetes

package kubernetes

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"nyl/test/cluster"
)

// faultyNetwork stands between nyl and the cluster's API.
type faultyNetwork struct {
	down atomic.Bool

	mu    sync.Mutex
	links []*link
}

type link struct {
	near, far net.Conn
	frozen    atomic.Bool
}

// startFaultyNetwork sends all of a project's later runs through it.
func startFaultyNetwork(p podProject) *faultyNetwork {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(p.t, err)
	n, api := &faultyNetwork{}, net.JoinHostPort(cluster.APIHost, cluster.APIPort)
	p.t.Cleanup(func() { listener.Close(); n.cut() })
	p.Setenv("KUBECONFIG=" + kubeconfigFor(p.t, p.ns, listener.Addr().String()))
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", api)
			if err != nil {
				near.Close()
				continue
			}
			l := &link{near: near, far: far}
			n.mu.Lock()
			n.links = append(n.links, l)
			n.mu.Unlock()
			go n.carry(l, near, far)
			go n.carry(l, far, near)
		}
	}()
	return n
}

// kubeconfigFor returns a namespace's kubeconfig, with another address for its cluster.
func kubeconfigFor(t *testing.T, ns *cluster.Namespace, address string) string {
	config, err := os.ReadFile(ns.Kubeconfig)
	must(t, err)
	file := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(file, []byte(strings.ReplaceAll(string(config), net.JoinHostPort(cluster.APIHost, cluster.APIPort), address)), 0o600))
	return file
}

func (n *faultyNetwork) carry(l *link, from, to net.Conn) {
	for buffer := make([]byte, 32<<10); ; {
		size, err := from.Read(buffer)
		if l.frozen.Load() {
			return
		}
		if err == nil && !n.down.Load() {
			_, err = to.Write(buffer[:size])
		}
		if err != nil || n.down.Load() {
			l.near.Close()
			l.far.Close()
			return
		}
	}
}

func (n *faultyNetwork) each(change func(*link)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, l := range n.links {
		change(l)
	}
}

// cut closes the connections that there are.
func (n *faultyNetwork) cut() { n.each(func(l *link) { l.near.Close(); l.far.Close() }) }

// freeze leaves them open, and lets nothing more through.
func (n *faultyNetwork) freeze() { n.each(func(l *link) { l.frozen.Store(true) }) }
