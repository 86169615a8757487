package servers

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"nyl/internal/testenv"
)

const (
	minioBucket = "state"
	minioUser   = "minio-test-user"
	// MinIOPassword must never show in anything that nyl prints or records.
	MinIOPassword = "minio-test-password"
)

// MinIO is the s3 backend, with an object for each state, locked by use_lockfile.
type MinIO struct{ url string }

// StartMinIO starts a server with one empty bucket.
func StartMinIO(t testing.TB) *MinIO {
	t.Helper()
	address := freeAddresses(t, 1)[0]
	m := &MinIO{url: "http://" + address}
	cmd := exec.Command(testenv.Tool(t, "minio"), "server", "--quiet", "--address", address,
		"--certs-dir", testenv.TempDir(t), testenv.TempDir(t))
	cmd.Env = []string{
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
		"MINIO_ROOT_USER=" + minioUser, "MINIO_ROOT_PASSWORD=" + MinIOPassword,
	}
	serve(t, cmd, syscall.SIGTERM, answers(m.url+"/minio/health/cluster"))
	m.request(t, http.MethodPut, "", "")
	return m
}

func (*MinIO) Type() string { return "s3" }

func (m *MinIO) Settings(name string) string {
	return fmt.Sprintf(`{"bucket": %q, "key": %q, "region": "us-east-1", "endpoints": {"s3": %q}, `+
		`"use_path_style": true, "use_lockfile": true, "skip_credentials_validation": true, `+
		`"skip_requesting_account_id": true, "skip_metadata_api_check": true, "skip_region_validation": true}`,
		minioBucket, name, m.url)
}

func (*MinIO) Environ() []string {
	return []string{"AWS_ACCESS_KEY_ID=" + minioUser, "AWS_SECRET_ACCESS_KEY=" + MinIOPassword, "AWS_EC2_METADATA_DISABLED=true"}
}

// URL is the server's address.
func (m *MinIO) URL() string { return m.url }

// State returns the bytes of a state.
func (m *MinIO) State(t testing.TB, name string) string {
	t.Helper()
	return m.request(t, http.MethodGet, "/"+name, "")
}

func (m *MinIO) Lose(t testing.TB, name string) (restore func()) {
	t.Helper()
	state := m.request(t, http.MethodGet, "/"+name, "")
	m.request(t, http.MethodDelete, "/"+name, "")
	return func() {
		t.Helper()
		m.request(t, http.MethodPut, "/"+name, state)
	}
}

// request goes through curl, which knows how to sign it.
func (m *MinIO) request(t testing.TB, method, object, body string) string {
	t.Helper()
	cmd := exec.Command(testenv.Tool(t, "curl"), "--silent", "--show-error", "--fail", "--request", method,
		"--aws-sigv4", "aws:amz:us-east-1:s3", "--user", minioUser+":"+MinIOPassword,
		"--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", m.url+"/"+minioBucket+object)
	if body != "" {
		cmd.Args = append(cmd.Args, "--header", "Content-Type: application/json", "--data-binary", "@-")
		cmd.Stdin = strings.NewReader(body)
	}
	return output(t, cmd)
}
