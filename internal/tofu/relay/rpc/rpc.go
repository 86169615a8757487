// Package rpc makes, answers and forwards gRPC calls whose messages stay bytes.
//
// A gRPC call is an HTTP/2 request with its status in the trailers, and net/http
// speaks HTTP/2. The gRPC library would add start-up time to every nyl command,
// for codecs and load balancers that a relay has no use for.
package rpc

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
)

const (
	contentType   = "application/grpc"
	statusHeader  = "Grpc-Status"
	messageHeader = "Grpc-Message"

	// prefixSize is the length of what precedes a message: a byte that says
	// whether it is compressed, and four that give its length.
	prefixSize = 5
)

// Code is a gRPC status code.
type Code int

// The codes that the relay gives or looks for.
const (
	OK                 Code = 0
	FailedPrecondition Code = 9
	Unimplemented      Code = 12
	Unavailable        Code = 14
)

// Status is the answer to a call that failed.
type Status struct {
	Code    Code
	Message string
}

func (s Status) Error() string { return fmt.Sprintf("%s (gRPC status %d)", s.Message, s.Code) }

// Frame returns a message as it is sent.
func Frame(message []byte) []byte { return append(prefix(message), message...) }

func prefix(message []byte) []byte {
	return binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message)))
}

// Open starts a call, and returns when the server begins to answer.
func Open(ctx context.Context, server http.RoundTripper, method string, request []byte) (*http.Response, error) {
	header := http.Header{"Content-Type": {contentType}, "Te": {"trailers"}}
	return send(ctx, server, method, header, bytes.NewReader(Frame(request)))
}

func send(ctx context.Context, server http.RoundTripper, method string, header http.Header, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://localhost"+method, body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	return server.RoundTrip(request)
}

// Call makes a call that has one answer. If the server refuses, the error is a Status.
func Call(ctx context.Context, server http.RoundTripper, method string, request []byte) ([]byte, error) {
	response, err := Open(ctx, server, method, request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	trailers := trailersOf(response)
	code, err := strconv.Atoi(trailers.Get(statusHeader))
	if err != nil {
		return nil, errors.New("the answer has no gRPC status")
	}
	if Code(code) != OK {
		message, _ := url.PathUnescape(trailers.Get(messageHeader)) // the code is enough
		return nil, Status{Code(code), message}
	}
	if len(body) < prefixSize || !bytes.HasPrefix(body, prefix(body[prefixSize:])) {
		return nil, errors.New("the answer is not one uncompressed message")
	}
	return body[prefixSize:], nil
}

// trailersOf takes a response whose body has been read. One without any
// message may have its trailers in place of its headers.
func trailersOf(response *http.Response) http.Header {
	if isOnlyTrailers(response) {
		return response.Header
	}
	return response.Trailer
}

func isOnlyTrailers(response *http.Response) bool { return response.Header.Get(statusHeader) != "" }

// Forward passes a call on, and streams it in both directions. After an error
// the call has no status yet: give it one with Fail.
func Forward(w http.ResponseWriter, r *http.Request, server http.RoundTripper) error {
	response, err := send(r.Context(), server, r.URL.Path, r.Header, r.Body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if !isOnlyTrailers(response) {
		maps.Copy(w.Header(), response.Header)
	}
	begin(w)
	if _, err := io.Copy(flusher{w}, response.Body); err != nil {
		return err
	}
	for name, values := range trailersOf(response) {
		w.Header()[http.TrailerPrefix+name] = values
	}
	return nil
}

// Reply answers a call with one message.
func Reply(w http.ResponseWriter, message []byte) {
	begin(w)
	// A write fails only when the client has gone.
	_, _ = w.Write(prefix(message))
	_, _ = w.Write(message)
	w.Header().Set(http.TrailerPrefix+statusHeader, strconv.Itoa(int(OK)))
}

// Fail ends a call with a status.
func Fail(w http.ResponseWriter, status Status) {
	begin(w)
	w.Header().Set(http.TrailerPrefix+statusHeader, strconv.Itoa(int(status.Code)))
	w.Header().Set(http.TrailerPrefix+messageHeader, url.PathEscape(status.Message))
}

// begin sends the headers, unless they have been sent.
func begin(w http.ResponseWriter) {
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", contentType)
	}
	_ = http.NewResponseController(w).Flush() // it fails only when the client has gone
}

// flusher sends what is written at once, so that a stream's events don't wait for each other.
type flusher struct{ w http.ResponseWriter }

func (f flusher) Write(data []byte) (int, error) {
	n, err := f.w.Write(data)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}
