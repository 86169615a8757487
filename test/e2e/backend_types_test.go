package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// oneObjectBucket is as much of S3 as a backend needs for one state.
type oneObjectBucket struct {
	mu              sync.Mutex
	state           []byte
	path, signature string
}

func (b *oneObjectBucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case r.URL.Query().Has("list-type"):
		_, _ = io.WriteString(w, "<ListBucketResult/>")
	case r.Method == http.MethodPut:
		b.state, _ = io.ReadAll(r.Body)
		b.path, b.signature = r.URL.Path, r.Header.Get("Authorization")
	case b.state == nil:
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	default:
		w.Header().Set("Content-Length", fmt.Sprint(len(b.state)))
		_, _ = w.Write(b.state)
	}
}

func TestBackendSettingsKeepTheirTypesInAnyOrder(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		bucket := &oneObjectBucket{}
		server := httptest.NewServer(bucket)
		t.Cleanup(server.Close)
		p := harness.NewProject(t)
		p.Setenv("AWS_ACCESS_KEY_ID=test-key-id", "AWS_SECRET_ACCESS_KEY=test-secret-key")
		p.WriteModule("db", "")
		p.Replace("db/backend.tf", `"local"`, `"s3"`)
		p.Write("aws.ini", "[profile unused]\n")
		settings := []string{
			"bucket: states", "key: db", "region: eu-test-7", "max_retries: 1", "use_path_style: true",
			fmt.Sprintf("endpoints: {s3: %[1]q, sts: %[1]q, iam: %[1]q}", server.URL),
			fmt.Sprintf("shared_config_files: [%q]", filepath.Join(p.Dir, "aws.ini")),
			"skip_credentials_validation: true", "skip_metadata_api_check: true", "skip_region_validation: true",
			"skip_requesting_account_id: true", "skip_s3_checksum: true",
		}
		declare := func() {
			p.Write("db.yaml", harness.Manifest(tool.Kind, "db", "source: {path: db}", "env: {passthrough: ['AWS_*']}",
				"backend: {"+strings.Join(settings, ", ")+"}"))
			p.Commit("Declare the backend")
		}

		declare()
		p.JSON(0, "reconcile").WantExecuted("db")
		bucket.mu.Lock()
		if bucket.path != "/states/db" || !strings.Contains(bucket.signature, "/eu-test-7/") {
			t.Errorf("the state went to %q, signed %q", bucket.path, bucket.signature)
		}
		bucket.mu.Unlock()

		slices.Reverse(settings)
		declare()
		p.JSON(0, "reconcile").WantStates("db=current").WantExecuted()

		// The scope is the same too: a second unit in this order would share the recorded one's state.
		p.Replace("db.yaml", `name: "db"`, `name: "twin"`)
		p.Commit("Rename the unit")
		p.JSON(1, "reconcile").WantFinding("NYL-SCOPE-CONFLICT", "twin")
	})
}
