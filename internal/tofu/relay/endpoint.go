package relay

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync/atomic"

	"nyl/internal/parallel"
	"nyl/internal/tofu/relay/rpc"
	"nyl/internal/tofu/relay/schema"
)

const (
	// longestSocketPath is the limit of macOS. That of Linux is a little higher.
	longestSocketPath = 103
	// mostCalls leaves it to the tool's -parallelism to limit the calls in flight.
	mostCalls = 1 << 20
)

// endpoint is the socket at which the tool finds one provider.
type endpoint struct {
	source string
	socket string
	server *http.Server

	cache  schema.Cache
	key    schema.Key
	served atomic.Pointer[servedSchema]

	pool      *pool
	clients   *clients
	incidents *incidents
}

// servedSchema is a schema as the tool gets it.
type servedSchema struct {
	schema.Schema
	omitted map[string]bool
}

type instanceKey struct{}

func (e *endpoint) listen() error {
	if len(e.socket) > longestSocketPath {
		return fmt.Errorf("the path of the socket %s is longer than %d bytes", e.socket, longestSocketPath)
	}
	listener, err := net.Listen("unix", e.socket)
	if err != nil {
		return err
	}
	e.server = &http.Server{
		Handler:   e,
		Protocols: new(http.Protocols),
		HTTP2:     &http.HTTP2Config{MaxConcurrentStreams: mostCalls},
		// The default would write to standard error, unmasked, about every tool that hangs up.
		ErrorLog: log.New(io.Discard, "", 0),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, instanceKey{}, e.clients.admit(conn, e.pool))
		},
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				e.clients.remove(conn)
			}
		},
	}
	e.server.Protocols.SetUnencryptedHTTP2(true)
	parallel.Go(func() { _ = e.server.Serve(listener) }) // it returns when the server is closed
	return nil
}

// loadSchema holds the whole schema only while it cuts it down.
func (e *endpoint) loadSchema(ctx context.Context, types Types) error {
	whole, err := e.cache.Get(ctx, e.key, func() (schema.Schema, error) { return e.fetchSchema(ctx) })
	if err != nil {
		return fmt.Errorf("the schema of %s can't be had: %w", e.source, err)
	}
	cut, omitted := whole.Cut(types.has)
	e.pool.setMustAskSchema(cut.MustBeAsked())
	e.served.Store(&servedSchema{cut, omitted})
	return nil
}

// fetchSchema leaves its process as a spare one, for the plan that follows.
func (e *endpoint) fetchSchema(ctx context.Context) (schema.Schema, error) {
	borrowed := e.pool.borrow(true)
	running, err := borrowed.await(ctx)
	var fetched schema.Schema
	if err == nil {
		fetched, err = schema.Fetch(ctx, running, running.Protocol)
	}
	if e.pool.giveBack(borrowed, err == nil); err != nil {
		if <-borrowed.ended; borrowed.crash != nil {
			err = borrowed.crash
		}
	}
	return fetched, err
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	caller := r.Context().Value(instanceKey{}).(*instance)
	var err error
	switch {
	case caller.foreign:
		err = refusal("a second program tried to use it, such as a tool that a provisioner runs")
	case !e.answerSchema(w, r):
		err = caller.serve(w, r)
	}
	if reason, refused := err.(refusal); refused { //nolint:errorlint // a refusal is never wrapped
		message := fmt.Sprintf("nyl's relay for the provider %s refused a call: %s", e.source, reason)
		e.incidents.refused(message)
		rpc.Fail(w, rpc.Status{Code: rpc.FailedPrecondition, Message: message})
	} else if err != nil {
		// The tools take this code for a crash. The provider's own words go only
		// into the Report, since the tool would wrap them before they are masked.
		rpc.Fail(w, rpc.Status{Code: rpc.Unavailable, Message: "the provider " + e.source + " is not running"})
	}
}

// answerSchema reports whether the call was one that the cache can answer.
func (e *endpoint) answerSchema(w http.ResponseWriter, r *http.Request) bool {
	served := e.served.Load()
	forIdentities := r.URL.Path == schema.IdentityMethod(served.Protocol)
	if !forIdentities && r.URL.Path != schema.Method(served.Protocol) || !hasEmptyRequest(r) {
		return false
	}
	switch {
	case !forIdentities:
		rpc.Reply(w, served.Answer)
	case served.HasIdentities:
		rpc.Reply(w, served.Identities)
	default:
		rpc.Fail(w, rpc.Status{Code: rpc.Unimplemented, Message: "the provider has no resource identities"})
	}
	return true
}

// hasEmptyRequest leaves the body to be read again. A request for a schema has no
// fields today, and one that a later tool adds could change the answer.
func hasEmptyRequest(r *http.Request) bool {
	empty := rpc.Frame(nil)
	start := make([]byte, len(empty))
	n, _ := io.ReadFull(r.Body, start) // the next reader meets the same error
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start[:n]), r.Body), r.Body}
	return bytes.Equal(start[:n], empty)
}
