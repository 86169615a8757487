package testenv

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// StateServer is the server side of the tools' http backend, on loopback. It
// holds any number of states, by name, each with its lock.
type StateServer struct {
	URL string

	mu        sync.Mutex
	states    map[string][]byte
	locks     map[string][]byte // the holder's description of each lock
	rejecting bool
	writes    int
}

// StartStateServer starts a server that stops with the test.
func StartStateServer(t testing.TB) *StateServer {
	t.Helper()
	s := &StateServer{states: map[string][]byte{}, locks: map[string][]byte{}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Address is the backend's address, lock_address and unlock_address for a state.
func (s *StateServer) Address(name string) string { return s.URL + "/" + name }

// Backend returns a unit's `backend` for a state, as JSON, which is YAML too.
func (s *StateServer) Backend(name string) string {
	return fmt.Sprintf(`{"address": %[1]q, "lock_address": %[1]q, "unlock_address": %[1]q}`, s.Address(name))
}

// State returns a stored state, or nil.
func (s *StateServer) State(name string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.states[name]
}

// SetState replaces a stored state; nil loses it.
func (s *StateServer) SetState(name string, state []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.states[name] = state
}

// Lock takes a state's lock, as another run of the tool would.
func (s *StateServer) Lock(name, id, who string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.locks[name] = fmt.Appendf(nil, `{"ID": %q, "Who": %q, "Operation": "OperationTypeApply"}`, id, who)
}

// Unlock releases a state's lock, whoever holds it.
func (s *StateServer) Unlock(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.locks, name)
}

// Locked reports whether a state's lock is held.
func (s *StateServer) Locked(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.locks[name] != nil
}

// Writes counts the requests that did more than read, also those for a lock.
func (s *StateServer) Writes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writes
}

// RejectWrites sets whether storing a state fails. Reads and locks go on working.
func (s *StateServer) RejectWrites(reject bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rejecting = reject
}

func (s *StateServer) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	status, answer := s.answer(r.Method, strings.TrimPrefix(r.URL.Path, "/"), body)
	w.WriteHeader(status)
	_, _ = w.Write(answer) // tests kill clients on purpose
}

func (s *StateServer) answer(method, name string, body []byte) (int, []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if method != http.MethodGet {
		s.writes++
	}
	switch method {
	case http.MethodGet:
		if s.states[name] == nil {
			return http.StatusNotFound, nil
		}
		return http.StatusOK, s.states[name]
	case http.MethodPost:
		if s.rejecting {
			return http.StatusForbidden, nil // the tools would retry a 5xx, slowly
		}
		s.states[name] = body
	case http.MethodDelete:
		delete(s.states, name)
	case "LOCK":
		if holder := s.locks[name]; holder != nil {
			return http.StatusLocked, holder
		}
		s.locks[name] = body
	case "UNLOCK":
		delete(s.locks, name)
	default:
		return http.StatusMethodNotAllowed, nil
	}
	return http.StatusOK, nil
}
