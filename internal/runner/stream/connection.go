package stream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"nyl/internal/parallel"
)

const handshakeTimeout = 30 * time.Second

// VersionError says that the other end has another Version.
type VersionError struct{ Theirs string }

func (e *VersionError) Error() string { return fmt.Sprintf("the other end is %s", e.Theirs) }

var errStranger = errors.New("the other end is not the one that this stream began with")

type hello struct {
	Version string `json:"version"`
	ID      string `json:"id"`
}

// connection is what has been sent on one of them. Each starts again from the last
// byte that was acknowledged, and the other end drops what it has already.
type connection struct {
	io.ReadWriteCloser
	sent, reported   uint64
	pingDue, endSent bool
}

// Attach carries the stream over a connection, in place of any other, until it fails or is replaced.
// It closes the connection, whose Close must not block and must end its reads and writes.
func (s *Stream) Attach(conn io.ReadWriteCloser) error {
	defer conn.Close()
	theirs, err := s.greet(conn)
	if err != nil {
		return err
	}
	c := &connection{ReadWriteCloser: conn, pingDue: true}
	if err := s.adopt(c, theirs); err != nil {
		return err
	}
	var sending parallel.Group
	sending.Go(func() { s.send(c) })
	err = s.receive(c)
	s.mu.Lock()
	if s.connection == c {
		s.replace(nil)
	}
	s.mu.Unlock()
	sending.Wait()
	return err
}

func (s *Stream) greet(conn io.ReadWriteCloser) (theirs hello, err error) {
	defer parallel.AfterFunc(handshakeTimeout, func() { _ = conn.Close() }).Stop()
	ours, err := json.Marshal(hello{Version: s.config.Version, ID: s.id})
	if err != nil {
		return theirs, err
	}
	var sending parallel.Group
	defer sending.Wait()
	sending.Go(func() { _, _ = conn.Write(frame{kind: kindHello, payload: ours}.encode()) }) // the read fails too
	first, err := readFrame(conn)
	if err != nil || first.kind != kindHello || json.Unmarshal(first.payload, &theirs) != nil || theirs.ID == "" {
		_ = conn.Close()
		return theirs, cmp.Or(err, errDamaged)
	}
	if theirs.Version != s.config.Version {
		return theirs, &VersionError{Theirs: theirs.Version}
	}
	return theirs, nil
}

func (s *Stream) adopt(c *connection, theirs hello) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.err != nil:
		return s.err
	case s.peer != "" && s.peer != theirs.ID:
		return errStranger
	}
	s.peer, s.heard = theirs.ID, time.Now()
	s.replace(c)
	return nil
}

// replace is called with the lock held.
func (s *Stream) replace(next *connection) {
	if s.connection != nil {
		_ = s.connection.Close()
	}
	s.connection = next
	s.changed.Broadcast()
}

func (s *Stream) send(c *connection) {
	for data := s.nextFrame(c); data != nil; data = s.nextFrame(c) {
		if _, err := c.Write(data); err != nil {
			return // the reader may still have something to take, and then fails too
		}
	}
}

// nextFrame waits until there is something to say. It returns nil once the connection is replaced.
func (s *Stream) nextFrame(c *connection) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; s.connection == c; s.changed.Wait() {
		c.sent = max(c.sent, s.acknowledged)
		unsent, unreported := s.outgoing.Bytes()[c.sent-s.acknowledged:], s.consumed-c.reported
		next := frame{kind: kindData, offset: c.sent, consumed: s.consumed, payload: unsent[:min(len(unsent), maxPayload)]}
		switch {
		case len(unsent) > 0:
			c.sent += uint64(len(next.payload))
		case s.writeEnded && !c.endSent:
			next.kind, c.endSent = kindEnd, true
		case !c.pingDue && unreported < maxPayload && (unreported == 0 || !s.readEnded):
			continue
		}
		c.reported, c.pingDue = s.consumed, false
		return next.encode()
	}
	return nil
}

func (s *Stream) receive(c *connection) error {
	for {
		next, err := readFrame(c)
		if err == nil {
			err = s.take(next)
		}
		if err != nil {
			return err
		}
	}
}

func (s *Stream) take(f frame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	received := s.consumed + uint64(s.incoming.Len())
	if f.offset > received || f.consumed > s.acknowledged+uint64(s.outgoing.Len()) || s.incoming.Len() > MaxWindow {
		return errDamaged
	}
	if f.consumed > s.acknowledged {
		s.outgoing.Next(int(f.consumed - s.acknowledged))
		s.acknowledged = f.consumed
		shrink(&s.outgoing)
	}
	s.incoming.Write(f.payload[min(received-f.offset, uint64(len(f.payload))):])
	s.readEnded, s.heard = s.readEnded || f.kind == kindEnd, time.Now()
	s.changed.Broadcast()
	return nil
}
