package evaluate

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/zclconf/go-cty/cty"
)

// evaluateUnit evaluates live/app in a tree that has these files beside some standing ones.
func evaluateUnit(files map[string]string, run func(string, []string) (string, error)) *Unit {
	disk := fstest.MapFS{
		"live/root.hcl":     {Data: []byte(`inputs = { x = { list = [1], map = { a = 1 }, key = path_relative_to_include() } }`)},
		"live/secrets.yaml": {Data: []byte("db: {user: ENC1, password: ENC2}\nsops: {mac: ENC3}\n")},
		"live/private.yaml": {Data: []byte("a: 1\n")},
	}
	for name, content := range files {
		disk[name] = &fstest.MapFile{Data: []byte(content)}
	}
	tree := &Tree{Disk: disk, Root: "/repo", Ignored: func(name string) bool { return name == "live/private.yaml" }, Display: func(name string) string { return name }}
	environment := map[string]string{
		"REGION": "north", "API_TOKEN": "hidden", "ODD": "Zx81Kq0Lm3Np5Rs7Tv9Wy2",
		"DSN": "https://" + strings.Repeat("a1", 16) + "@host/1", "CHAT_WEBHOOK_URL": "https://host/a", "GIT_SHA": strings.Repeat("a1", 20),
	}
	return Evaluate(tree, Host{
		LookupEnv: func(name string) (string, bool) { value, ok := environment[name]; return value, ok },
		Run:       run,
		UnitName: func(dir string) string {
			return map[string]string{"live/db": "db", "live/far": "2nd", "live/bare": "bare"}[dir]
		},
		Outputs: func(dir string) ([]string, bool) {
			return map[string][]string{"live/db": {"host", "zones"}}[dir], dir != "live/far"
		},
		MayBeNull: func(o Output) bool { return o.Name != "zones" },
	}, "live/app", "live/app/terragrunt.hcl")
}

// inputX returns the input x as an expression, or "fault at FILE:LINE: MESSAGE".
func inputX(u *Unit) string {
	fault := u.Fault
	if fault == nil {
		x := u.Config.First("inputs").Settings["x"]
		if program, ok := SymbolOf(x.Value).(*Printed); ok {
			return fmt.Sprint("program in ", program.Dir, program.Command)
		}
		if part := EncryptedOf(x.Value); part != nil {
			return fmt.Sprint("sops ", part.File, part.Path)
		}
		var whole *Computed
		if whole, fault = Express(u.Freeze(x.Value), x.At); fault == nil {
			return whole.Text
		}
	}
	return "fault at " + fault.Position.String() + ": " + fault.Message
}

func wantValue(t *testing.T, got, want string) {
	t.Helper()
	if got != want && (!strings.HasPrefix(want, "fault") || !strings.HasPrefix(got, "fault") || !strings.Contains(got, strings.TrimPrefix(want, "fault "))) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestExpressions(t *testing.T) {
	const rest = `
dependency "db" { config_path = "../db" }
dependency "far" { config_path = "../far" }
locals {
  secrets = yamldecode(sops_decrypt_file("../secrets.yaml"))
  loop    = local.loop
  unused  = run_cmd("false")
}`
	for expr, want := range map[string]string{
		`"${get_terragrunt_dir()}/${get_path_to_repo_root()}"`:          `"/repo/live/app/../.."`,
		`find_in_parent_folders("absent", "fallback")`:                  `"fallback"`,
		`try(file(find_in_parent_folders("absent")), "caught")`:         `"caught"`,
		`read_terragrunt_config("absent.hcl", {a = 1}).a`:               `1`,
		`read_terragrunt_config("../root.hcl").inputs.x.key`:            `"."`,
		`{for k, v in {a = 1, b = 1} : v => k...}`:                      `{"1" = ["a", "b"]}`,
		`cidrsubnets("10.1.0.0/16", 4, 4, 8, 4)`:                        `["10.1.0.0/20", "10.1.16.0/20", "10.1.32.0/24", "10.1.48.0/20"]`,
		`[get_env("REGION", "d"), get_env("UNSET", "d")]`:               `["north", "d"]`,
		`dependency.db.outputs.zones[0]`:                                `unit.db.zones[0]`,
		`dependency.db.outputs`:                                         `{"host" = unit.db.host, "zones" = unit.db.zones}`,
		`dependency.far.outputs.id`:                                     `unit["2nd"].id`,
		`"$${a}:${dependency.db.outputs.host}"`:                         `"$${a}:${unit.db.host}"`,
		`dependency.db.outputs.zones[*].id`:                             `(unit.db.zones[*].id)`,
		`[for z in dependency.db.outputs.zones : upper(z) if z != "a"]`: `[for key1, item1 in unit.db.zones : upper(item1) if (item1 != "a")]`,
		`try(dependency.db.outputs.host, "mock")`:                       `unit.db.host`,
		`try(dependency.db.outputs.absent, "fallback")`:                 `"fallback"`,
		`try(dependency.db.outputs.zones[3], "fallback")`:               `try(unit.db.zones[3], "fallback")`,
		`replace(dependency.db.outputs.host, "/a+/", "b")`:              `regexreplace(unit.db.host, "a+", "b")`,
		`local.secrets.db.password`:                                     `sops live/secrets.yaml[db password]`,
		`local.secrets.db`:                                              `sops live/secrets.yaml[db]`,
		`{user = local.secrets.db.user}`:                                `fault a secret from sops`,
		`"pg://${local.secrets.db.password}"`:                           `fault a secret from sops`,
		`upper(get_env("API_TOKEN"))`:                                   `fault the secret in the environment variable API_TOKEN`,
		`upper(get_env("ODD"))`:                                         `fault the secret in the environment variable ODD`,
		`"a${get_env("UNSET")}"`:                                        `fault UNSET is not set`,
		`try(run_cmd("true"), "not this")`:                              `fault live/app/terragrunt.hcl:1: run_cmd needs a program`,
		`get_aws_account_id()`:                                          `fault get_aws_account_id needs a program`,
		`try(file("../private.yaml"), "not this")`:                      `fault Git ignores it`,
		`try(file("/etc/hostname"), "not this")`:                        `fault outside the worktree`,
		`run_cmd("git", "rev-parse", "--show-toplevel")`:                `"/repo"`,
		`timestamp()`:                                              `fault the function timestamp`,
		`local.loop`:                                               `fault terragrunt.hcl:6: local.loop depends on itself`,
		`dependency.far.outputs`:                                   `fault all outputs of a dependency`,
		`yamldecode(dependency.db.outputs.host)`:                   `fault no such function`,
		`yamlencode({a = dependency.db.outputs.host})`:             `yamlencode({"a" = unit.db.host})`,
		`try(dependency.db.outputs.host, "none")`:                  `try(coalesce(unit.db.host), "none")`,
		`try(dependency.db.outputs.host, null)`:                    `unit.db.host`,
		`try(dependency.db.outputs.zones, [])`:                     `unit.db.zones`,
		`can(dependency.db.outputs.host)`:                          `can(coalesce(unit.db.host))`,
		`lookup(dependency.db.outputs, "host", "none")`:            `try(coalesce(unit.db.host), "none")`,
		`lookup(dependency.far.outputs, "id", "")`:                 `try(coalesce(unit["2nd"].id), "")`,
		`merge(dependency.db.outputs.zones, {password = "a"})`:     `fault a secret is spelled out`,
		`upper("token: abc\nhost: ${dependency.db.outputs.host}")`: `fault a secret is spelled out`,
		`upper(get_env("DSN"))`:                                    `fault the secret in the environment variable DSN`,
		`upper(get_env("CHAT_WEBHOOK_URL"))`:                       `fault the secret in the environment variable CHAT`,
		`substr(get_env("GIT_SHA"), 0, 4)`:                         `"a1a1"`,
		`setproduct(range(999), range(999), range(9))`:             `fault too much work`,
	} {
		t.Run(expr, func(t *testing.T) {
			wantValue(t, inputX(evaluateUnit(map[string]string{"live/app/terragrunt.hcl": "inputs = { x = " + expr + " }" + rest}, nil)), want)
		})
	}
}

func TestIncludes(t *testing.T) {
	for _, c := range []struct{ name, strategy, inputs, want string }{
		{"inherited", "shallow", `{}`, `{"key" = "app", "list" = [1], "map" = {"a" = 1}}`},
		{"shallow", "shallow", `{ x = { list = [2] } }`, `{"list" = [2]}`},
		{"deep", "deep", `{ x = { list = [2], map = { b = 2 }, key = "own" } }`, `{"key" = "own", "list" = [1, 2], "map" = {"a" = 1, "b" = 2}}`},
		{"deep with an output", "deep", `{ x = { list = dependency.db.outputs.zones } }`, `{"key" = "app", "list" = try(concat([1], unit.db.zones), unit.db.zones), "map" = {"a" = 1}}`},
		{"exposed only", "no_merge", `{ x = include.root.inputs.x.key }`, `"app"`},
		{"unknown strategy", "wide", `{}`, `fault live/app/terragrunt.hcl:1: an include can't have`},
	} {
		t.Run(c.name, func(t *testing.T) {
			text := fmt.Sprintf("include \"root\" {\npath = find_in_parent_folders(\"root.hcl\")\nmerge_strategy = %q\n}\ndependency \"db\" { config_path = \"../db\" }\ninputs = %s", c.strategy, c.inputs)
			wantValue(t, inputX(evaluateUnit(map[string]string{"live/app/terragrunt.hcl": text}, nil)), c.want)
		})
	}
}

func TestAMockSurvivesOnlyWhereAnApplyUsesIt(t *testing.T) {
	const real, mocked, both = `{"host" = unit.db.host, "zones" = unit.db.zones}`, `{"host" = "mock", "more" = "mock"}`, `{"host" = unit.db.host, "more" = "mock", "zones" = unit.db.zones}`
	for settings, want := range map[string]string{
		`config_path = "../db"`:                                                       real,
		`config_path = "../db"; enabled = false`:                                      mocked,
		`config_path = "../db"; skip_outputs = true`:                                  mocked,
		`config_path = "../bare"`:                                                     mocked,
		`config_path = "../bare"; mock_outputs_allowed_terraform_commands = ["plan"]`: `{}`,
		`config_path = "../db"; mock_outputs_merge_strategy_with_state = "shallow"`:   both,
		`config_path = "../db"; mock_outputs_merge_strategy_with_state = "shallow"; mock_outputs_allowed_terraform_commands = ["plan"]`: real,
		`config_path = "../absent"`: "fault where the project has no unit",
	} {
		t.Run(settings, func(t *testing.T) {
			text := "dependency \"d\" {\n" + strings.ReplaceAll(settings, ";", "\n") + "\nmock_outputs = { host = \"mock\", more = \"mock\" }\n}\ninputs = { x = dependency.d.outputs }"
			wantValue(t, inputX(evaluateUnit(map[string]string{"live/app/terragrunt.hcl": text}, nil)), want)
		})
	}
}

func TestAProgramsResultIsFixedAndMarkedUnlessItMayBeSecret(t *testing.T) {
	echo := func(dir string, command []string) (string, error) {
		return path.Base(dir) + " " + command[len(command)-1] + "\n", nil
	}
	for expr, want := range map[string]string{
		`run_cmd("--terragrunt-global-cache", "echo", "hi")`: `"app hi"`,
		`get_aws_account_id()`:                               `"repo Account"`,
		`run_cmd("--terragrunt-quiet", "echo", "hi")`:        "program in live/app[echo hi]",
		`run_cmd("echo", "Zx81Kq0Lm3Np5Rs7Tv9Wy2")`:          "program in live/app[echo Zx81Kq0Lm3Np5Rs7Tv9Wy2]",
	} {
		u := evaluateUnit(map[string]string{"live/app/terragrunt.hcl": "inputs = { x = " + expr + " }"}, echo)
		wantValue(t, inputX(u), want)
		if marked := u.Notes.Has(CodeDiffers); marked == strings.HasPrefix(want, "program") {
			t.Errorf("%s has the notes %v", expr, u.Notes)
		}
	}
}

func TestHoldsSecret(t *testing.T) {
	text := cty.StringVal
	for _, c := range []struct {
		name  string
		value cty.Value
		want  bool
	}{
		{"db_password", text("hunter2"), true},
		{"settings", cty.ObjectVal(map[string]cty.Value{"apiKey": text("abc")}), true},
		{"env", cty.ObjectVal(map[string]cty.Value{"name": text("DB_PASS"), "value": text("abc")}), true},
		{"url", text("postgres://app:hunter2@db/app"), true},
		{"note", text("ghp_" + strings.Repeat("a", 36)), true},
		{"db_password", text(""), false},
		{"db_secret", text("arn:aws:secretsmanager:x"), false},
		{"billing_tag_key", text("CostCentre"), false},
		{"http_tokens", text("required"), false},
		{"create_secret", cty.True, false},
	} {
		if got := HoldsSecret(c.name, c.value); got != c.want {
			t.Errorf("HoldsSecret(%q, %#v) = %v", c.name, c.value, got)
		}
	}
}
