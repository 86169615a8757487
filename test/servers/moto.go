package servers

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"nyl/internal/testenv"
)

// MotoRegion is the region that an Account's calls go to.
const MotoRegion = "eu-west-1"

// Moto stands in for AWS. Its clients reach it through a relay, which can hold
// an answer back or throttle a call. The relay also serves as their HTTP proxy, and fails
// the test when one of them asks for any other host, or writes with a role that only reads.
type Moto struct {
	url   string // moto's own
	relay *httptest.Server
	hold  atomic.Pointer[heldAction]
	// throttle is the EC2 action whose next call is refused.
	throttle atomic.Pointer[string]
	roles    motoRoles
}

// heldAction is an EC2 action whose next answer is not delivered.
type heldAction struct {
	name     string
	answered atomic.Bool
}

// StartMoto starts a server in which every account is empty.
func StartMoto(t testing.TB) *Moto {
	t.Helper()
	address := freeAddresses(t, 1)[0]
	host, port, err := net.SplitHostPort(address)
	must(t, err)
	m := &Moto{url: "http://" + address}

	// scripts/tools.sh says why the one on PATH won't do.
	program := testenv.Tool(t, filepath.Join(testenv.Root(t), ".tools", "bin", "moto_server"))
	cmd := exec.Command(program, "--host", host, "--port", port)
	cmd.Env = []string{"MOTO_EC2_LOAD_DEFAULT_AMIS=false"}
	serve(t, cmd, syscall.SIGTERM, answers(m.url+"/moto-api/"))

	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	m.relay = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect || r.URL.IsAbs() {
			t.Errorf("a client of moto asked for the host %s", r.Host)
			http.Error(w, "only moto can be reached", http.StatusForbidden)
			return
		}
		m.intercept(t, forward, w, r)
	}))
	t.Cleanup(func() {
		m.relay.CloseClientConnections()
		m.relay.Close()
	})
	return m
}

func (m *Moto) intercept(t testing.TB, forward http.Handler, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	form, _ := url.ParseQuery(string(body)) // other services' bodies are no forms, and name no action
	if throttled := m.throttle.Load(); throttled != nil && *throttled == form.Get("Action") && m.throttle.CompareAndSwap(throttled, nil) {
		http.Error(w, "<Response><Errors><Error><Code>RequestLimitExceeded</Code><Message>Request limit exceeded.</Message></Error></Errors></Response>", http.StatusServiceUnavailable)
		return
	}
	if form.Get("Action") == "AssumeRole" {
		m.roles.assume(forward, w, r, form.Get("RoleArn"))
		return
	}
	if role, call := m.roles.overstepped(r, form); role != "" {
		t.Errorf("%s was used for %s", role, call)
	}
	held := m.hold.Load()
	if held == nil || form.Get("Action") != held.name || !m.hold.CompareAndSwap(held, nil) {
		forward.ServeHTTP(w, r)
		return
	}
	forward.ServeHTTP(httptest.NewRecorder(), r)
	held.answered.Store(true)
	<-r.Context().Done()
}

// Port returns the port on 127.0.0.1 that clients use.
func (m *Moto) Port() string {
	return strings.TrimPrefix(m.relay.URL, "http://127.0.0.1:")
}

// HoldAnswer lets moto carry out the next call of an EC2 action, such as
// CreateVpc, and leaves its client waiting. isHeld reports whether that has happened.
func (m *Moto) HoldAnswer(action string) (isHeld func() bool) {
	held := &heldAction{name: action}
	m.hold.Store(held)
	return held.answered.Load
}

// ThrottleOnce refuses the next call of an EC2 action, as AWS does with too many calls.
func (m *Moto) ThrottleOnce(action string) { m.throttle.Store(&action) }

// AssumedRoles returns the ARN of each role that has been assumed, sorted.
func (m *Moto) AssumedRoles() []string { return m.roles.assumed() }

// Account calls moto's API in one account, past the relay. Its methods fail the test on any error.
type Account struct {
	t       testing.TB
	url, id string
}

// Account returns the account with these twelve digits.
func (m *Moto) Account(t testing.TB, id string) Account { return Account{t: t, url: m.url, id: id} }

// Query calls an action of a service that takes forms, such as ec2 or iam, and decodes the XML answer.
func (a Account) Query(service, action string, parameters url.Values, answer any) {
	a.t.Helper()
	form := url.Values{"Action": {action}}.Encode() + "&" + parameters.Encode()
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	must(a.t, xml.Unmarshal(a.request(service, http.MethodPost, "/", header, form), answer))
}

// Call calls a service that takes JSON, such as ssm with the target
// AmazonSSM.GetParameter, and decodes the answer.
func (a Account) Call(service, target string, parameters map[string]string, answer any) {
	a.t.Helper()
	body, err := json.Marshal(parameters)
	must(a.t, err)
	header := http.Header{"Content-Type": {"application/x-amz-json-1.1"}, "X-Amz-Target": {target}}
	must(a.t, json.Unmarshal(a.request(service, http.MethodPost, "/", header, string(body)), answer))
}

// CreateBucket makes an empty S3 bucket.
func (a Account) CreateBucket(name string) {
	a.t.Helper()
	a.request("s3", http.MethodPut, "/"+name, http.Header{"Content-Type": {"application/xml"}},
		"<CreateBucketConfiguration><LocationConstraint>"+MotoRegion+"</LocationConstraint></CreateBucketConfiguration>")
}

// Objects returns the keys in an S3 bucket, in order.
func (a Account) Objects(bucket string) []string {
	a.t.Helper()
	var listing struct {
		Keys []string `xml:"Contents>Key"`
	}
	must(a.t, xml.Unmarshal(a.request("s3", http.MethodGet, "/"+bucket+"?list-type=2", http.Header{}, ""), &listing))
	return listing.Keys
}

func (a Account) request(service, method, path string, header http.Header, body string) []byte {
	a.t.Helper()
	request, err := http.NewRequest(method, a.url+path, strings.NewReader(body))
	must(a.t, err)
	request.Header = header
	// moto reads the region and the service from here, and checks no signature.
	header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=any/20260101/"+MotoRegion+"/"+service+"/aws4_request, SignedHeaders=host, Signature=0")
	header.Set("X-Moto-Account-Id", a.id)
	answer, err := send(http.DefaultClient, request)
	must(a.t, err)
	return answer
}
