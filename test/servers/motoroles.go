package servers

import (
	"cmp"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var (
	issuedKey = regexp.MustCompile(`<AccessKeyId>(\w+)<`)
	usedKey   = regexp.MustCompile(`Credential=(\w+)/`)
	// readingCall matches the actions that change nothing, and the methods of S3 that don't.
	readingCall = regexp.MustCompile(`(^|\.)(Describe|Get|List)|^(GET|HEAD) `)
)

// motoRoles knows which role each key was issued for, since moto lets any key do anything.
type motoRoles struct {
	mu    sync.Mutex
	byKey map[string]string
}

func (m *motoRoles) assume(forward http.Handler, w http.ResponseWriter, r *http.Request, role string) {
	answer := httptest.NewRecorder()
	forward.ServeHTTP(answer, r)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byKey == nil {
		m.byKey = map[string]string{}
	}
	if key := issuedKey.FindStringSubmatch(answer.Body.String()); key != nil {
		m.byKey[key[1]] = role
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // the client may have gone
}

// overstepped returns the role and the call, if a role whose name ends in "read" is used to write.
func (m *motoRoles) overstepped(r *http.Request, form url.Values) (role, call string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := usedKey.FindStringSubmatch(r.Header.Get("Authorization"))
	call = cmp.Or(form.Get("Action"), r.Header.Get("X-Amz-Target"), r.Method+" "+r.URL.Path)
	if key == nil || !strings.HasSuffix(m.byKey[key[1]], "read") || readingCall.MatchString(call) {
		return "", ""
	}
	return m.byKey[key[1]], call
}

func (m *motoRoles) assumed() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Compact(slices.Sorted(maps.Values(m.byKey)))
}
