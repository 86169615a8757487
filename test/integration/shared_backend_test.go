//go:build integration

package integration

import (
	"fmt"
	"path/filepath"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
	"nyl/test/servers"
)

// What nyl takes for two spellings of one state must be one state to the real backend.
func TestWorkspaceAndItsSpelledOutPlaceAreOneScope(t *testing.T) {
	t.Parallel()
	minio := servers.StartMinIO(t)
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		dir, key := testenv.TempDir(t), tool.Program
		for _, c := range []struct{ backend, shared, inWorkspace, spelledOut string }{
			{"s3", minio.Settings("unused"), "{key: " + key + "}", "{key: 'env:/blue/" + key + "'}"},
			{"s3", minio.Settings("unused"), "{key: " + key + ", workspace_key_prefix: teams}", "{key: teams/blue/" + key + "}"},
			{"local", "{}", "{workspace_dir: " + dir + "}", "{path: " + filepath.Join(dir, "blue", "terraform.tfstate") + "}"},
		} {
			config := fmt.Sprintf("apiVersion: gitops.nyl/v1\nkind: ProviderConfig\nmetadata: {name: state}\n"+
				"spec: {type: %s, config: %s, env: {passthrough: ['AWS_*']}}\n", c.backend, c.shared)
			const source, context = `source: {inline: 'resource "terraform_data" "a" {}'}`, "context: {backend: state}"
			twin := harness.Manifest(tool.Kind, "twin", source, context, "backend: "+c.spelledOut)

			owner, stranger := harness.NewProject(t), harness.NewProject(t)
			owner.Setenv(minio.Environ()...)
			owner.Write("units.yaml", config+harness.Manifest(tool.Kind, "app", source, context, "backend: "+c.inWorkspace, "workspace: blue"))
			owner.Commit("Add app")
			owner.JSON(0, "reconcile").WantExecuted("app")
			owner.Write("twin.yaml", twin)
			owner.JSON(1, "validate").WantFinding("NYL-SCOPE-CONFLICT", "twin")

			stranger.Setenv(minio.Environ()...)
			stranger.Write("units.yaml", config+twin)
			if planned := stranger.JSON(0, "plan").Units["twin"]; planned.ChangeDigest == "" || planned.Changes.Create > 0 {
				t.Errorf("%s does not find the resource of %s: %+v", c.spelledOut, c.inWorkspace, planned)
			}
		}
	})
}
