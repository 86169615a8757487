package module_test

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

// tree maps paths to contents. A content that starts with "-> " is a link.
type tree map[string]string

func (files tree) load(openTofu bool, inputs module.Inputs) (*module.Module, finding.List) {
	fsys := fstest.MapFS{}
	for name, content := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			fsys[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return module.NewLoader(driver.Files{FS: fsys, Project: "."}, openTofu).Load("app", inputs)
}

func (files tree) mustLoad(t *testing.T, openTofu bool, inputs module.Inputs) *module.Module {
	t.Helper()
	m, faults := files.load(openTofu, inputs)
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	return m
}

func TestFilesArePickedAndMergedAsTheToolsDo(t *testing.T) {
	files := tree{
		"app/a_override.tf": "output \"o\" { sensitive = true }",
		"app/main.tf":       "\ufeffterraform {\r\n backend \"s3\" { key = \"k\" }\r\n}\r\n",
		"app/main.tofu":     "terraform {\n backend \"pg\" {}\n encryption {}\n}",
		"app/main.tf.json":  `{"output": {"o": {"value": "${plantimestamp()}", "description": "d"}}, "variable": {"v": {"default": 9007199254740993, "ephemeral": true}}}`,
		"app/.hidden.tf":    "not hcl {",
	}
	for openTofu, backend := range map[bool]string{false: "s3", true: "pg"} {
		m := files.mustLoad(t, openTofu, module.Inputs{})
		if m.Backend.Type != backend || m.Encrypted != openTofu {
			t.Errorf("openTofu=%v: backend %q, encrypted %v", openTofu, m.Backend.Type, m.Encrypted)
		}
		if o := m.Outputs["o"]; !o.Sensitive || o.Description != "d" || !m.CallsPlanTimestamp {
			t.Errorf("output %+v, plantimestamp %v", o, m.CallsPlanTimestamp)
		}
		if v := m.Variables["v"]; !v.Ephemeral || v.Default.String() != "9007199254740993" {
			t.Errorf("variable %+v", v)
		}
	}
}

func TestOverrideReplacesTheBackendWhole(t *testing.T) {
	m := tree{
		"app/z.tf":        "terraform {\n backend \"s3\" { key = \"k\" }\n}",
		"app/override.tf": "terraform {\n backend \"s3\" { bucket = \"b\" }\n}",
	}.mustLoad(t, false, module.Inputs{})
	if len(m.Backend.Settings) != 1 || m.Backend.Settings["bucket"].Value.Text() != "b" {
		t.Errorf("settings %+v", m.Backend.Settings)
	}
}

func TestOnlySyntaxIsJudged(t *testing.T) {
	tree{"app/main.tf": `
future "a" "b" "c" { x = provider::p::f(each.key) }
variable "v" {
  type = something_new(string)
  validation { condition = true }
}
locals {
  a = local.b
  b = local.a
}
output "o" { value = local.a }
output "empty" {}
module "sourceless" {}
`}.mustLoad(t, true, module.Inputs{})

	m, faults := tree{"app/main.tf": "locals {\n  a = = 1\n}"}.load(true, module.Inputs{})
	if m != nil || len(faults) != 1 || faults[0].Code != module.CodeSyntax || faults[0].Position.String() != "app/main.tf:2" {
		t.Errorf("got %v", faults)
	}
}

func TestLocalModulesAreFollowedThroughLinksAndVariables(t *testing.T) {
	files := tree{
		"app/main.tf": `
variable "flavour" { default = "small" }
locals { base = "../link" }
module "one" {
  source = "${local.base}/${var.flavour}"
  next   = "two"
}`,
		"link":                   "-> lib/real",
		"lib/real/small/main.tf": "",
		"lib/real/big/main.tf":   "variable \"next\" {}\nmodule \"two\" { source = \"../../${var.next}\" }",
		"lib/two/main.tf":        `locals { t = file("${path.module}/t.txt") }`,
	}
	m := files.mustLoad(t, true, module.Inputs{Values: map[string]digest.Value{"flavour": digest.String("big")}})
	if len(m.Calls) != 2 || m.Calls[0].Dir != "lib/real/big" || !slices.Equal(m.Calls[0].Links, []string{"link"}) || m.Calls[1].Dir != "lib/two" {
		t.Errorf("calls %+v", m.Calls)
	}
	if len(m.Reads) != 1 || m.Reads[0].Path != "lib/two/t.txt" {
		t.Errorf("reads %+v", m.Reads)
	}
	m = files.mustLoad(t, true, module.Inputs{Unknown: func(string) bool { return true }})
	if len(m.Calls) != 1 || m.Calls[0].Source != "" {
		t.Errorf("with an unknown variable: calls %+v", m.Calls)
	}
}

func TestModulesThatCannotBeRead(t *testing.T) {
	for source, want := range map[string]string{
		"../gone": "no such folder", "../../up": "outside", "../loop": "loop", "../app": "calls itself", "../docs": "no configuration file",
	} {
		_, faults := tree{"app/main.tf": `module "m" { source = "` + source + `" }`, "loop": "-> loop", "docs/README": ""}.load(false, module.Inputs{})
		if !faults.Has(module.CodeMissing) || !strings.Contains(faults[0].Message, want) {
			t.Errorf("%s: got %v", source, faults)
		}
	}
}

func TestOutputTypes(t *testing.T) {
	for expression, want := range map[string]module.Output{
		`"a-${x_y.z.name}"`:      {Type: driver.OutputString},
		`x_y.z.id`:               {Type: driver.OutputString},
		`x_y.z.port`:             {},
		`module.m.id`:            {},
		`{ a = x_y.z.port }`:     {Type: driver.OutputObject},
		`[1]`:                    {Type: driver.OutputArray},
		`x_y.z.on ? true : null`: {Type: driver.OutputBoolean, Nullable: true},
	} {
		got := tree{"app/main.tf": "output \"o\" {\n value = " + expression + "\n}"}.mustLoad(t, false, module.Inputs{}).Outputs["o"]
		if got.Type != want.Type || got.Nullable != want.Nullable {
			t.Errorf("%s: got %+v", expression, got)
		}
	}
}

func TestVarFilesStayExact(t *testing.T) {
	const want = `{"n":123456789012345678901234567890,"o":{"d":0.1,"l":[null,"${x}"]},"z":null}`
	for name, content := range map[string]string{
		"a.tfvars":      "n = 123456789012345678901234567890\no = { d = 0.1, l = [null, \"$${x}\"] }\nz = null",
		"a.tfvars.json": want,
	} {
		values, err := module.ReadVarFile(name, []byte(content))
		if got := digest.Object(values).String(); err != nil || got != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestVarFileErrorsQuoteNothing(t *testing.T) {
	for name, content := range map[string]string{
		"bare.tfvars": "a = canary", "open.tfvars": `a = "canary`, "block.tfvars": "canary {}", "call.tfvars": "a = canary()",
		"template.tfvars": `a = "%{canary}"`, "bare.tfvars.json": `{"a": canary}`, "wide.tfvars": "\xff\xfea\x00",
	} {
		if _, err := module.ReadVarFile(name, []byte(content)); err == nil || strings.Contains(err.Error(), "canary") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
