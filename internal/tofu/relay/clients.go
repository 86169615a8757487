package relay

import (
	"maps"
	"net"
	"sync"
)

// clients is the open connections to all of a relay's sockets.
type clients struct {
	mu   sync.Mutex
	open map[net.Conn]*instance
}

func newClients() *clients { return &clients{open: map[net.Conn]*instance{}} }

// admit makes the instance for a new connection.
//
// Whatever the tool runs inherits TF_REATTACH_PROVIDERS. If that is another tool,
// it would get providers with this unit's credentials and folder in place of its
// own. So while one process has a connection, any other process is foreign.
func (c *clients) admit(conn net.Conn, pool *pool) *instance {
	pid, err := peerOf(conn)
	admitted := &instance{pool: pool, pid: pid, foreign: err != nil, loans: map[*loan]bool{}}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, other := range c.open {
		if !other.foreign && other.pid != pid {
			admitted.foreign = true
		}
	}
	c.open[conn] = admitted
	return admitted
}

// remove ends the instance of a connection that has been closed.
func (c *clients) remove(conn net.Conn) {
	c.mu.Lock()
	closed := c.open[conn]
	c.mu.Unlock()
	if closed == nil {
		return
	}
	// It stays on the list until it has ended, so that disconnect waits for it too.
	closed.end()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.open, conn)
}

// disconnect closes every connection, and ends its instance.
func (c *clients) disconnect() {
	c.mu.Lock()
	open := maps.Clone(c.open)
	c.mu.Unlock()
	for conn := range open {
		_ = conn.Close() // the tool has usually closed it
		c.remove(conn)
	}
}

// peerOf returns the id of the process at the other end of a Unix socket.
func peerOf(conn net.Conn) (int, error) {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return 0, err
	}
	var pid int
	if failed := raw.Control(func(socket uintptr) { pid, err = peerPID(int(socket)) }); failed != nil {
		return 0, failed
	}
	return pid, err
}
