package scaffold_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/scaffold"
	"nyl/internal/source"
	"nyl/internal/testenv"
	"nyl/internal/tofu"
	"nyl/internal/unit"
)

var drivers = driver.Set{tofu.Terraform(), tofu.OpenTofu()}

func backend(kind, body string) string {
	return "terraform {\n  backend \"" + kind + "\" {\n" + body + "\n  }\n}\n"
}

func repository(t *testing.T, files map[string]string) *testenv.Repo {
	t.Helper()
	testenv.Use(t)
	repo := testenv.NewRepo(t)
	repo.Write(".gitignore", "*.tfstate*\n.terraform/\n*.tfvars\n")
	for name, content := range files {
		repo.Write(name, content)
	}
	return repo
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func working(t *testing.T, repo *testenv.Repo) *source.Tree {
	t.Helper()
	opened := must(git.Open(t.Context(), repo.Dir))(t)
	t.Cleanup(func() { opened.Close() })
	return must(source.Working(t.Context(), opened))(t)
}

func input(t *testing.T, repo *testenv.Repo) scaffold.Input {
	t.Helper()
	tree := working(t, repo)
	return scaffold.Input{
		Files: driver.Files{FS: tree, Project: "."}, Paths: tree.Paths(), Ignored: tree.Ignored,
		Disk: os.DirFS(repo.Dir), Root: repo.Dir, Drivers: drivers,
	}
}

// adopt writes the proposal, and loads it as any project is loaded.
func adopt(t *testing.T, repo *testenv.Repo) (scaffold.Proposal, map[unit.Name]*unit.Unit) {
	t.Helper()
	proposal := must(scaffold.Plan(input(t, repo)))(t)
	if err := proposal.Write(repo.Dir); err != nil {
		t.Fatal(err)
	}
	t.Logf("%s", proposal.Files[len(proposal.Files)-1].Content)
	in := input(t, repo)
	config, faults := unit.LoadConfig(in.Files)
	must(config, faults.Err())(t)
	project, faults := unit.Load(in.Files, config, unit.Candidates(in.Files, config, in.Paths), drivers.Infos())
	environment, faults := must(project, faults.Err())(t).Environment("default")
	return proposal, must(environment, faults.Err())(t).Units
}

func inspect(t *testing.T, repo *testenv.Repo, u *unit.Unit) (driver.Scope, finding.List) {
	t.Helper()
	tree := working(t, repo)
	files := driver.Files{FS: tree, Project: "."}
	kind, _ := drivers.For(u.Kind)
	description, faults := kind.Describe(u.Spec.Fields, files)
	covered := map[string]bool{}
	for _, glob := range must(description, faults.Err())(t).Inputs.Globs {
		for _, file := range must(tree.Match(glob.Path, nil))(t) {
			covered[file.Path] = true
		}
	}
	return kind.Inspect(driver.InspectRequest{
		Fields: u.Spec.Fields, Outputs: u.Spec.Outputs, Project: files, Source: tree,
		Covered: func(name string) bool { return covered[name] }, Ignored: tree.Ignored,
	})
}

func TestAnAppliedModuleIsAdoptedWithItsState(t *testing.T) {
	repo := repository(t, map[string]string{
		"network/main.tf": backend("local", `path = "net.tfstate"`) + `
variable "size" {}
module "names" { source = "../lib/names" }
resource "terraform_data" "d" { input = [var.size, file("../data/motd.txt")] }
output "list" { value = terraform_data.d.output }
output "password" {
  value     = "canary"
  sensitive = true
}`,
		"network/.terraform.lock.hcl": `# This file is maintained automatically by "tofu init".` + "\n",
		"network/terraform.tfvars":    "size = 3",
		"lib/names/main.tf":           `module "inner" { source = "../inner" }`,
		"lib/inner/main.tf":           "",
		"data/motd.txt":               "hello",
	})
	state := filepath.Join(repo.Dir, "network/net.tfstate")
	repo.Write("app/main.tf", backend("http", `address = "http://127.0.0.1/app"`)+
		"data \"terraform_remote_state\" \"n\" {\n backend = \"local\"\n config = { path = \""+state+"\" }\n}")
	repo.Write("app/.terraform.lock.hcl", "")
	for _, args := range [][]string{{"init"}, {"apply", "-auto-approve"}} {
		command := exec.CommandContext(t.Context(), testenv.Tool(t, "tofu"), args...)
		command.Dir = filepath.Join(repo.Dir, "network")
		if printed, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, printed)
		}
	}

	proposal, units := adopt(t, repo)
	want := []scaffold.Unit{{Name: "app", Kind: "OpenTofu", Dir: "app"}, {Name: "network", Kind: "OpenTofu", Dir: "network"}}
	if !slices.Equal(proposal.Units, want) {
		t.Fatalf("units %v", proposal.Units)
	}
	network := units["network"]
	if scope, faults := inspect(t, repo, network); scope.Address != state || len(faults) > 0 {
		t.Errorf("scope %s, findings %v", scope, faults)
	}
	if outputs := network.Spec.Outputs; outputs["list"].Type != driver.OutputArray || !outputs["password"].Sensitive {
		t.Errorf("outputs %+v", outputs)
	}
	manifest := string(proposal.Files[1].Content)
	for _, part := range []string{"- network/terraform.tfvars", "{unit: network, track: true}", "approval: {mode: manual, bind: plan}"} {
		if !strings.Contains(manifest, part) || strings.Contains(manifest, "canary") {
			t.Errorf("the manifest lacks %q, or holds a secret", part)
		}
	}
}

func TestTextStaysTextAndNamesAreValid(t *testing.T) {
	const key = "{{ unit.name }}: 'a' # \"b\"\n\\ \u2028"
	files := map[string]string{"modules/unused/main.tf": "", "nested/nyl.toml": "", "nested/a/main.tf": ""}
	for _, dir := range []string{"envs/prod/app", "envs/test/app", "Café [1] {{ x }}", "012", "no", "a b", "a-b", "日本"} {
		files[dir+"/main.tf"] = backend("s3", `bucket = "012"`+"\n"+`key = "{{ unit.name }}: 'a' # \"b\"\n\\ \u2028"`)
		files[dir+"/.terraform.lock.hcl"] = ""
	}
	repo := repository(t, files)
	proposal, units := adopt(t, repo)
	var names []string
	for _, proposed := range proposal.Units {
		names = append(names, proposed.Name)
		u := units[unit.Name(proposed.Name)]
		if got := u.Spec.Fields.Field("backend"); got.Field("key").Text() != key || got.Field("bucket").String() != `"012"` {
			t.Errorf("%s: backend %s", proposed.Name, got)
		}
		if _, faults := inspect(t, repo, u); len(faults) > 0 {
			t.Errorf("%s: %v", proposed.Name, faults)
		}
	}
	if want := []string{"012", "cafe-1-x", "a-b", "a-b-2", "prod-app", "test-app", "no", "unit"}; !slices.Equal(names, want) {
		t.Errorf("names %q, want %q", names, want)
	}
}

func TestWhatCannotBeDecidedIsListedWithItsFix(t *testing.T) {
	reads := func(path string) string {
		return backend("consul", `path = "`+map[string]string{"x": "y", "y": "x"}[path]+`"`) +
			"data \"terraform_remote_state\" \"s\" {\n backend = \"consul\"\n config = { path = \"" + path + "\" }\n}"
	}
	proposal, _ := adopt(t, repository(t, map[string]string{
		"bare/main.tf":                         "variable \"v\" {}\noutput \"o\" { value = x_y.z[terraform.workspace].port }",
		"cloud/main.tf":                        "terraform {\n cloud {}\n}",
		"partial/main.tf":                      backend("s3", `secret_key = "canary"`),
		"started/main.tf":                      backend("gcs", ""),
		"started/.terraform/terraform.tfstate": `{"backend": {"type": "gcs", "config": {"bucket": "b", "access_token": "canary"}}}`,
		"broken/main.tf":                       "{",
		"x/main.tf":                            reads("y"),
		"y/main.tf":                            reads("x"),
	}))
	for _, part := range []string{
		"declares no backend", `output "o"`, `variable "v"`, "uses workspaces", "a cloud block", "no value for bucket, key", "holds a credential",
		`"bucket" was taken from`, "syntax error", "lock file", "which tool", "read each other's states",
	} {
		if !slices.ContainsFunc(proposal.Findings, func(f finding.Finding) bool { return strings.Contains(f.Message, part) && f.Hint != "" && f.File != "" }) {
			t.Errorf("no finding says %q", part)
		}
	}
	if proposal.Findings.HasErrors() || strings.Contains(proposal.Findings.Error()+string(proposal.Files[1].Content), "canary") {
		t.Errorf("an error or a credential in %v", proposal.Findings)
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	repo := repository(t, map[string]string{"nyl.toml": "", "units.yaml": "# mine", "old/main.tf": "", "new/main.tf": ""})
	in := input(t, repo)
	in.Kind, in.Existing = "Terraform", []scaffold.Existing{{Name: "new", Dir: "old"}}
	proposal := must(scaffold.Plan(in))(t)
	if len(proposal.Files) != 1 || proposal.Files[0].Path != "units-2.yaml" || !slices.Equal(proposal.Units, []scaffold.Unit{{Name: "new-2", Kind: "Terraform", Dir: "new"}}) {
		t.Fatalf("proposal %+v", proposal)
	}

	proposal.Files = append(proposal.Files, scaffold.File{Path: "units.yaml"})
	if err := proposal.Write(repo.Dir); !finding.From(err, "").Has(scaffold.CodeWrite) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(filepath.Join(repo.Dir, "units-2.yaml")); err == nil || string(must(os.ReadFile(filepath.Join(repo.Dir, "units.yaml")))(t)) != "# mine" {
		t.Error("a failed write changed the worktree")
	}

	in.Kind = "Terrafrom"
	if _, err := scaffold.Plan(in); !finding.From(err, "").Has(scaffold.CodeKind) {
		t.Errorf("got %v", err)
	}
}
