// Package stream carries bytes both ways over connections that come and go.
//
// It promises that each byte arrives once and in order, that its buffers are
// bounded, and that a reader sees io.EOF only if the writer said so: a dropped
// connection never passes for an end.
package stream

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"sync"
	"time"

	"nyl/internal/parallel"
)

const (
	// MaxWindow is the largest Window.
	MaxWindow = 16 << 20
	// firstPatience is the least time that the first connection may take.
	firstPatience = time.Minute
	longestPing   = 5 * time.Second
	// missedPings is how many may fail to come before a connection is dropped.
	missedPings = 3
)

// ErrLost ends a stream that has heard nothing for all of its patience.
var ErrLost = errors.New("the connection was lost, and did not come back in time")

// Config sets up one end.
type Config struct {
	// Version must be the same at both ends.
	Version string
	// Window is how many written bytes may be unread at the other end before Write blocks. It is at least 64 KiB.
	Window int
	// Patience is how long the stream lasts without a word from the other end. It must be the same at both.
	Patience time.Duration
}

// Stream is one end. It is safe for one reader and one writer at a time.
type Stream struct {
	config Config
	id     string
	done   chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	err     error
	// peer is the id of the other end, once it has been met, and heard is its last sign of life.
	peer       string
	heard      time.Time
	connection *connection

	// outgoing starts at the offset acknowledged, and incoming at the offset consumed.
	outgoing, incoming     bytes.Buffer
	acknowledged, consumed uint64
	writeEnded, readEnded  bool
}

// New returns a stream with no connection yet. The caller must Abort it in the end.
func New(config Config) *Stream {
	config.Window = min(max(config.Window, 2*maxPayload), MaxWindow)
	s := &Stream{config: config, id: rand.Text(), done: make(chan struct{}), heard: time.Now()}
	s.changed.L = &s.mu
	parallel.Go(s.keepTime)
	return s
}

// Read returns what has arrived, also after an Abort.
func (s *Stream) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.incoming.Len() == 0 {
		switch {
		case s.readEnded:
			return 0, io.EOF
		case s.err != nil:
			return 0, s.err
		}
		s.changed.Wait()
	}
	n, _ := s.incoming.Read(p) // it is not empty
	s.consumed += uint64(n)
	shrink(&s.incoming)
	s.changed.Broadcast()
	return n, nil
}

// Write returns once the bytes are in the buffer.
func (s *Stream) Write(p []byte) (written int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for written < len(p) {
		switch room := s.config.Window - s.outgoing.Len(); {
		case s.err != nil:
			return written, s.err
		case s.writeEnded:
			return written, io.ErrClosedPipe
		case room == 0:
			s.changed.Wait()
		default:
			n, _ := s.outgoing.Write(p[written:min(written+room, len(p))]) // it never fails
			written += n
			s.changed.Broadcast()
		}
	}
	return written, nil
}

// CloseWrite gives the other end io.EOF, after all that was written.
func (s *Stream) CloseWrite() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writeEnded = true
	s.changed.Broadcast()
}

// Flush, after CloseWrite, waits until the other end has read everything, for as long as there is a connection.
func (s *Stream) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.outgoing.Len() > 0 && s.connection != nil {
		s.changed.Wait()
	}
}

// Abort ends the stream and its connection. Only the first cause counts.
func (s *Stream) Abort(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = cause
		close(s.done)
		s.replace(nil)
	}
}

// Done is closed by Abort, and when the patience runs out.
func (s *Stream) Done() <-chan struct{} { return s.done }

// Met reports whether the other end has ever answered.
func (s *Stream) Met() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.peer != ""
}

// Ended reports whether all that the other end will ever write has arrived.
func (s *Stream) Ended() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.readEnded
}

// shrink frees an empty buffer that a burst has made large. Most of a stream's life is quiet.
func shrink(buffer *bytes.Buffer) {
	if buffer.Len() == 0 && buffer.Cap() > maxPayload {
		*buffer = bytes.Buffer{}
	}
}

func (s *Stream) pingInterval() time.Duration {
	return min(s.config.Patience/(2*missedPings), longestPing)
}

// keepTime pings, drops a connection that has gone silent, and gives up in the end.
func (s *Stream) keepTime() {
	ticker := time.NewTicker(s.pingInterval())
	defer ticker.Stop()
	for {
		select {
		case <-s.done:
			return
		case <-ticker.C:
			if !s.tick() {
				s.Abort(ErrLost)
			}
		}
	}
}

func (s *Stream) tick() (alive bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	silence := time.Since(s.heard)
	switch {
	case s.peer == "":
		return silence < max(s.config.Patience, firstPatience)
	case silence > missedPings*s.pingInterval():
		s.replace(nil)
	case s.connection != nil:
		s.connection.pingDue = true
		s.changed.Broadcast()
	}
	return silence < s.config.Patience
}
