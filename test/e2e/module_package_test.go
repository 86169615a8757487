package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/testenv"
	"nyl/test/harness"
)

// sitePackage has its root module in a folder, with an import block, which the tools refuse in a module that is called.
func sitePackage(label string) map[string]string {
	return map[string]string{
		"label/main.tf":    `output "text" { value = "` + label + `" }`,
		"stack/backend.tf": "terraform {\n  cloud {}\n}\n",
		"stack/main.tf": `
			module "label" { source = "../label" }
			import {
			  to = terraform_data.imported
			  id = "x"
			}
			resource "terraform_data" "imported" {}
			resource "null_resource" "a" {
			  provisioner "local-exec" {
			    when    = destroy
			    command = "cue count destroyed"
			  }
			}
			output "label" { value = module.label.text }`,
	}
}

func siteManifest(tool harness.Tool, source string) string {
	return harness.Manifest(tool.Kind, "site", "source: "+source, "backend: {path: '{{ project.stateDir }}/site.tfstate'}",
		"outputs: {label: {type: string}}", "extraFiles: # in place of the cloud block",
		"- destination: backend.tf", "  replace: true", "  content: |", "    terraform {", `      backend "local" {}`, "    }")
}

func TestARegistrysModuleIsPinnedByItsContent(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		r := startModuleRegistry(t)
		r.publish("1.0.0", sitePackage("one"))
		r.publish("2.0.0", sitePackage("two"))
		tm := newTeam(t, "")
		tm.Setenv(r.trust())
		tm.Write("units.yaml", siteManifest(tool, "{module: '"+r.host()+"/acme/site/null//stack', version: 1.0.0}"))
		tm.JSON(1, "validate").WantFinding("NYL-TOFU-SPEC", "nyl update source-locks")
		tm.Run("update", "source-locks").Want(0)
		tm.JSON(1, "validate").WantFinding("NYL-TOFU-LOCKFILE", "nyl update provider-locks")
		tm.Run("update", "provider-locks").Want(0)
		teamWantText(t, tm.Read("locks/site.lock.hcl"), "hashicorp/null")
		teamWantText(t, tm.Read("units.yaml"), "# in place of the cloud block")
		tm.push("Add site")
		tm.JSON(0, "reconcile").WantExecuted("site")
		teamWantText(t, tm.Run("get", "output", "site/label").Want(0).Stdout, "one")

		// The clone has the pinned content, which must not stand in for another version.
		tm.Replace("units.yaml", "1.0.0", "2.0.0")
		tm.JSON(1, "validate").WantFinding("NYL-SOURCE-FETCH", "source.digest pins")
		tm.Run("update", "source-locks").Want(0)
		tm.JSON(0, "status").WantStates("site=due")
		tm.Replace("units.yaml", "2.0.0", "3.0.0")
		missing := tm.JSON(1, "update", "source-locks")
		missing.WantFinding("NYL-SOURCE-FETCH", "404")
		if strings.Contains(missing.Result.String(), "url-canary") {
			t.Errorf("a signed address was shown: %s", missing.Result)
		}
		tm.Git("checkout", "units.yaml")

		tm.In(tm.server.Clone()).JSON(0, "status").WantStates("site=current")
		r.publish("1.0.0", sitePackage("altered"))
		tm.In(tm.server.Clone()).JSON(1, "plan").WantFinding("NYL-SOURCE-FETCH", "source.digest pins")

		r.Close()
		tm.JSON(0, "verify")
		tm.Git("rm", "-r", "units.yaml", "locks")
		tm.push("Remove site")
		fresh := tm.In(tm.server.Clone())
		fresh.JSON(0, "reconcile", "--allow-teardown").WantStates("site=removed")
		if fresh.Runs("destroyed") != 1 {
			t.Errorf("the journal is %v", fresh.Journal())
		}
	})
}

func TestOneContentHasOneDigestAtAnyAddress(t *testing.T) {
	t.Parallel()
	r, library := startModuleRegistry(t), testenv.NewRepo(t)
	r.publish("1.0.0", sitePackage("one"))
	wrapped := map[string]string{} // as in a forge's archive of a tag
	for name, content := range sitePackage("one") {
		library.Write(name, content)
		wrapped["site-2.0.0/"+name] = content
	}
	r.publish("2.0.0", wrapped)
	library.Commit("Add site")
	p := harness.NewProject(t)
	p.Setenv(r.trust())
	digests := map[string]bool{}
	for _, address := range []string{
		"oci://" + r.host() + "/site//stack?tag=1.0.0", r.URL + "/1.0.0.zip//stack",
		r.URL + "/2.0.0.zip//*", "git::file://" + library.Dir + "//stack?ref=main",
	} {
		unpinned := siteManifest(harness.OpenTofu, "\n    module: "+address+" # follows")
		p.Write("site.yaml", unpinned)
		p.Run("update", "source-locks").Want(0)
		before, rest, _ := strings.Cut(p.Read("site.yaml"), "\n    digest: sha256:")
		sum, after, _ := strings.Cut(rest, "\n")
		if digests[sum] = true; before+"\n"+after != unpinned || len(digests) != 1 {
			t.Fatalf("the digests are %v, and the manifest is\n%s", digests, p.Read("site.yaml"))
		}
	}
}

func TestAnInlineProviderConfigOnAPinnedTool(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	p := harness.NewProject(t)
	oldest := filepath.Join(testenv.Root(t), ".tools", "oldest")
	p.Setenv("NYL_TOOL_PATH=" + oldest)
	version := toolVersion(t, p, filepath.Join(oldest, "tofu"))
	p.Write("label/main.tf", `output "text" { value = "shop" }`)
	p.Write("units.yaml", `
apiVersion: gitops.nyl/v1
kind: ProviderConfig
metadata: {name: regions}
spec:
  type: "null"
  version: '>= 3.0'
  inline: |
    variable "regions" { type = set(string) }
    provider "null" {
      alias    = "each"
      for_each = var.regions
    }
`+harness.Manifest("OpenTofu", "site", "version: "+version, "context: {providers: [regions]}", "variables: {regions: [eu, us]}",
		"backend: {path: '{{ project.stateDir }}/site.tfstate'}", "files: ['label/**']", "source:", "  inline: |",
		"    terraform {", `      backend "local" {}`, "    }", `    module "label" { source = "../label" }`,
		`    resource "null_resource" "a" { provider = null.each["eu"] }`))
	p.Run("update", "provider-locks").Want(0)
	wired := p.Read("units.yaml")
	p.Run("update", "provider-locks").Want(0)
	if p.Read("units.yaml") != wired {
		t.Errorf("a second run changed the manifest:\n%s", p.Read("units.yaml"))
	}
	p.Commit("Add site")
	p.JSON(0, "reconcile").WantExecuted("site")
	teamWantText(t, p.Run("get", "unit", "site", "--pointer", "/receipt/toolVersion").Want(0).Stdout, version)
	p.Run("hold", "-u", "site", "--reason", "look").Want(0)
	teamWantText(t, p.Run("exec", "-u", "site", "--reason", "look", "--", "version").Want(0).Stdout, version)

	p.Replace("units.yaml", ">= 3.0", "< 3.0")
	p.JSON(1, "validate").WantFinding("NYL-TOFU-LOCKFILE", `ProviderConfig "regions"`)
}

func toolVersion(t *testing.T, p *harness.Project, program string) string {
	cmd := exec.CommandContext(t.Context(), program, "version", "-json")
	cmd.Env = p.Environ()
	output, err := cmd.Output()
	told, malformed := digest.Parse(output)
	if err != nil || malformed != nil {
		t.Fatal(err, malformed)
	}
	return told.Field("terraform_version").Text()
}
