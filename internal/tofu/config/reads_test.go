package config_test

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"nyl/internal/driver"
	"nyl/internal/tofu/config"
)

func TestWhatAModuleReads(t *testing.T) {
	const (
		stop    = "^NYL-TOFU-FILE-IGNORED error"
		doubt   = "^NYL-TOFU-FILE-IGNORED warning"
		warning = "^NYL-TOFU-FILE-UNCOVERED warning"
	)
	local := func(expression string) string { return "locals {\n a = " + expression + "\n}\n" }
	block := func(header string, body ...string) string {
		return header + " {\n" + strings.Join(body, "\n") + "\n}\n"
	}
	resource := func(body ...string) string { return block(`resource "x" "y"`, body...) }
	built, site := tree{"app/dist/a/index.html": ""}, local(`fileset("${path.module}/dist", "**")`)
	flat, unknown := tree{"app/dist/a": ""}, "x.y.id"
	call := func(body ...string) string { return block(`module "m"`, append(body, `source = "./m"`)...) }
	lister := tree{"app/m/main.tf": `variable "d" {}` + "\n" + local(`fileset(var.d, "*")`)}
	ignored := regexp.MustCompile(`(^|/)(dist|node_modules)/[^.]|\.(zip|pem|pyc)$`)
	for name, c := range map[string]struct {
		main, fields string
		// files are committed; disk is what the worktree has beside them.
		files, disk tree
		// external and submodule are folders.
		external, submodule string
		// want matches the one finding, or is empty for none.
		want string
	}{
		"ignored folder":                   {main: site, disk: built, want: stop + `.*app/dist/a/index.html.*add 'app/dist/\*\*' to externalFiles`},
		"folder in the pattern":            {main: local(`fileset(path.root, "dist/**/*.html")`), disk: built, want: stop + `.*'app/dist/\*\*/\*.html'`},
		"through a variable and a local":   {main: `variable "d" {}` + "\n" + block("locals", `d = abspath("${path.module}/${var.d}")`, `s = fileset(local.d, "*/*")`), fields: `"variables": {"d": "dist"}`, disk: built, want: stop},
		"in a local module":                {main: block(`module "m"`, `source = "./m"`, `d = "${path.module}/dist"`), files: tree{"app/m/main.tf": `variable "d" {}` + "\n" + local(`fileset(var.d, "**")`)}, disk: built, want: stop + " app/m/main.tf:3"},
		"through a link":                   {main: local(`fileset("l/dist", "**")`), files: tree{"app/l": "-> ../web", "web/a": ""}, disk: tree{"web/dist/a": ""}, want: stop + ".*web/dist"},
		"external folder":                  {main: site, disk: built, external: "app/dist/"},
		"partly external":                  {main: site, disk: tree{"app/dist/a/b": "", "app/dist/c": ""}, external: "app/dist/a/", want: stop + ".*app/dist/c"},
		"fresh clone":                      {main: site, want: stop + ".*this worktree lacks"},
		"fresh clone with a placeholder":   {main: site, files: tree{"app/dist/.gitkeep": ""}, want: stop + ".*this worktree lacks"},
		"ignored file that is not matched": {main: local(`fileset(".", "*.tf")`), disk: built},
		"litter":                           {main: local(`fileset(".", "**")`), disk: tree{"app/__pycache__/a.pyc": "", "app/.terraform/a.zip": ""}},
		"ignored file":                     {main: local(`try(file("key.pem"), "")`), disk: tree{"app/key.pem": ""}, want: stop},
		"optional file":                    {main: local(`fileexists("../key.pem")`)},
		"uncommitted file":                 {main: local(`fileset("../src", "*")`), files: tree{"src/uncommitted": ""}, want: stop + ".*in no commit"},
		"uncommitted input":                {main: local(`fileset(".", "*")`), files: tree{"app/uncommitted": ""}},

		"coalesce":                      {main: `variable "dir" { default = null }` + "\n" + local(`fileset(coalesce(var.dir, "", "${path.module}/dist"), "*")`), disk: flat, want: stop},
		"try":                           {main: local(`fileset(try({}.dir, lookup({}, "dir"), "dist"), "*")`), disk: flat, want: stop},
		"try that succeeds":             {main: local(`fileset(try(lookup({ a = "t" }, "a", null), "dist"), "*")`), disk: flat},
		"can":                           {main: local(`fileset(can(regex("a", "b")) || length({ a = 1 }) != 1 ? "t" : "dist", "*")`), disk: flat, want: stop},
		"replace":                       {main: local(`fileset(core::replace(replace("d-1t", "-", "i"), "/[0-9]/", "s"), "*")`), disk: flat, want: stop},
		"parent of an absolute path":    {main: local(`fileset("${dirname(abspath(path.module))}/dist", "*")`), disk: tree{"dist/a": ""}, want: stop + ".*ignores dist/a"},
		"working folder":                {main: local(`fileset("${dirname(path.cwd)}/dist/${basename(path.cwd)}", "*")`), disk: tree{"dist/app/a": ""}, want: stop + ".*ignores dist/app/a"},
		"absolute path out of the tree": {main: local(`fileset("${abspath(path.root)}/../../dist", "*")`), disk: tree{"dist/a": ""}},
		"all below a folder":            {main: local(`fileset(path.module, "dist/**")`), disk: flat, want: stop},
		"for":                           {main: local(`[for d in ["t", "dist"] : fileset("${path.module}/${d}", "*")]`), disk: flat, want: stop},
		"for in the pattern":            {main: local(`[for d in ["dist"] : fileset(path.module, "${d}/**")]`), disk: flat, want: stop + `.*'app/dist/\*\*'`},
		"for within for":                {main: local(`[for k, v in { di = ["st"] } : [for path in v : fileset("${k}${path}", "*")]]`), disk: flat, want: stop},
		"for that leaves it out":        {main: local(`[for d in ["t", "dist"] : fileset(d, "*") if d != "dist"]`), disk: flat},
		"for over files":                {main: local(`[for f in ["key.pem"] : try(file(f), "")]`), disk: tree{"app/key.pem": ""}, want: stop},
		"for_each":                      {main: resource(`for_each = toset(["dist"])`, `a = fileset("${path.module}/${each.value}", "*")`), disk: flat, want: stop},
		"for_each in JSON":              {files: tree{"app/a.tf.json": `{"resource": {"x": {"y": {"for_each": {"dist": 1}, "a": "${fileset(each.key, \"*\")}"}}}}`}, disk: flat, want: stop},
		"for_each in an argument":       {main: resource(`for_each = { a = "dist" }`, `source_dir = each.value`), disk: flat, want: stop},
		"count":                         {main: resource(`count = 2`, `a = fileset(["t", "dist"][count.index], "*")`), disk: flat, want: stop},
		"dynamic block":                 {main: resource(block(`dynamic "b"`, `for_each = ["dist"]`, `iterator = i`, block("content", `a = fileset(i.value, "*")`))), disk: flat, want: stop},
		"instances of a module":         {main: call(`for_each = toset(["t", "dist"])`, `d = abspath("${path.module}/${each.key}")`), files: lister, disk: flat, want: stop},
		"folder that is written too":    {main: site + resource(`artifacts_dir = "${path.module}/dist"`), disk: built, want: stop},

		"unknown folder":                {main: local(`fileset(` + unknown + `, "*")`), disk: flat, want: doubt + ".*app/dist/a.*known only in a run"},
		"unknown folder, none ignored":  {main: local(`fileset("../${` + unknown + `}", "*")`), files: tree{"src/a": ""}},
		"unknown end":                   {main: block("locals", `d = "${path.module}/../web/${`+unknown+`}"`, `s = fileset("${local.d}/x", "*")`), disk: tree{"web/dist/x/a": ""}, want: doubt + ".*web/dist/x/a"},
		"unknown end elsewhere":         {main: local(`fileset("${path.module}/sql/${` + unknown + `}", "*")`), disk: flat},
		"unknown end in a fresh clone":  {main: local(`fileset(format("%s/dist/%s", path.module, ` + unknown + `), "*")`), want: doubt + ".*this worktree lacks"},
		"unknown end in a module":       {main: call(`d = "../web/${` + unknown + `}"`), files: lister, disk: tree{"web/dist/a": ""}, want: doubt},
		"unknown end above a submodule": {main: local(`fileset(join("/", ["..", "vendor", ` + unknown + `]), "*")`), submodule: "vendor/lib", want: doubt + ".*is a submodule"},
		"unknown choice":                {main: local(`fileset(` + unknown + ` ? "t" : "../dist", "*")`), disk: tree{"dist/a": ""}, want: doubt},
		"unknown function in try":       {main: local(`fileset(try(md5("a"), "../dist"), "*")`), disk: tree{"dist/a": ""}, want: doubt},
		"unknown pattern":               {main: local(`fileset(".", "sql/${` + unknown + `}")`), disk: flat},
		"cycle of locals":               {main: block("locals", `d = "${local.d}${local.d}"`, `s = fileset(local.d, "*")`), disk: flat, want: doubt},
		"loops past the limit":          {main: local(strings.Repeat(`[for d in split("", "0123456789") : `, 9) + `fileset(d, "*")` + strings.Repeat("]", 9)), disk: flat, want: doubt},

		"text that may be no path":    {main: resource(`path = "dist"`), disk: flat, want: doubt + ".*only if the argument is a path"},
		"text with a slash":           {main: resource(`mount = "dist/a"`), disk: flat, want: doubt},
		"text that names a submodule": {main: resource(`path = "lib"`), submodule: "app/lib", want: doubt},
		"evident path":                {main: resource(`path = "./dist"`), disk: flat, want: stop},
		"evident file":                {main: resource(`path = "f.zip"`), disk: tree{"app/f.zip": ""}, want: stop},

		"submodule":               {main: local(`fileset("../lib/web", "*")`), submodule: "lib", disk: tree{"lib/web/a": ""}, want: stop + ".*lib is a submodule"},
		"uninitialised submodule": {main: resource(`source_dir = "../lib"`), submodule: "lib", want: stop + ".*lib is a submodule"},
		"submodule below":         {main: local(`fileset("..", "*/*.json")`), submodule: "lib", want: stop + ".*lib is a submodule"},
		"submodule out of reach":  {main: local(`fileset("..", "*.json")`), fields: `"files": ["*.json"]`, submodule: "lib"},
		"external submodule":      {main: local(`fileset("../lib", "**")`), submodule: "lib", disk: tree{"lib/a": "", "lib/.git": ""}, external: "lib/a"},

		"argument":                 {main: resource(`source_dir = "dist"`), disk: built, want: stop + ".*source_dir reads app/dist"},
		"any argument":             {main: resource(block("a", `b = [{ c = "${path.module}/f.zip", d = unknown() }]`)), disk: tree{"app/f.zip": ""}, want: stop},
		"argument in JSON":         {files: tree{"app/a.tf.json": `{"resource": {"x": {"y": {"a": {"b": "${path.module}/dist"}}}}}`}, disk: built, want: stop},
		"remote module's argument": {main: block(`module "m"`, `source = "a/b/c"`, `version = "1.0.0"`, `source_path = "./dist"`), disk: built, want: stop},
		"a name that is no path":   {main: resource(`name = "dist"`, `key = "dist/a/index.html"`, `separator = "."`, `tags = { dir = "dist" }`), disk: built},
		"excluded folder":          {main: resource(`source_dir = path.module`, `excludes = ["dist"]`), disk: built},
		"image's context":          {main: resource(block("build", `context = path.module`)), disk: built},
		"archive's output":         {main: block(`data "archive_file" "a"`, `source_dir = "."`, `output_path = "f.zip"`) + resource(`filename = "f.zip"`, `hash = filemd5("f.zip")`), disk: tree{"app/f.zip": ""}},
		"local file":               {main: block(`resource "local_file" "a"`, `filename = "${path.module}/key.pem"`), disk: tree{"app/key.pem": ""}},
		"local file that is read":  {main: block(`data "local_file" "a"`, `filename = "${path.module}/key.pem"`), disk: tree{"app/key.pem": ""}, want: stop},
		"built by a provisioner":   {main: resource(`source_dir = "dist"`, block(`provisioner "local-exec"`, `command = "make ./dist"`)), disk: built, want: doubt},

		"tracked folder":            {main: resource(`source_dir = "${path.module}/../src"`), files: tree{"src/a.py": ""}, want: warning + `.*'src/\*\*'`},
		"covered folder":            {main: resource(`source_dir = "../src"`), files: tree{"src/a.py": ""}, fields: `"files": ["src"]`},
		"folder covered by type":    {main: resource(`source_dir = "../src"`), files: tree{"src/a.py": ""}, fields: `"files": ["src/*.py"]`, want: warning},
		"folder behind a link":      {main: resource(`source_dir = "src"`), files: tree{"app/src": "-> ../src", "src/a.py": ""}, fields: `"files": ["app/**", "src/a.py"]`},
		"script of a provisioner":   {main: resource(block(`provisioner "local-exec"`, `command = "sh ${path.module}/../x.sh up"`, `working_dir = path.module`)), files: tree{"x.sh": ""}, want: warning + ".*'x.sh'"},
		"text that names no file":   {main: resource(`type = "text/html"`, `source = "../nothing"`)},
		"empty set":                 {main: local(`fileset("../sql", "*.sql")`), want: warning + `.*'sql/\*.sql'`},
		"covered empty set":         {main: local(`fileset("../sql", "**/*.{sql,txt}")`), fields: `"files": ["sql/**/*.{sql,txt}"]`},
		"one alternative uncovered": {main: local(`fileset("../sql", "*.{sql,txt}")`), fields: `"files": ["sql/*.sql"]`, want: warning},
		"depth uncovered":           {main: local(`fileset("../sql", "**")`), fields: `"files": ["sql/*"]`, want: warning},
		"file that may come":        {main: local(`fileexists("../flag")`), want: warning},
	} {
		t.Run(name, func(t *testing.T) {
			files := tree{"app/main.tf": c.main, "app/backend.tf": backendBlock("http", ""), "app/.terraform.lock.hcl": ""}
			maps.Copy(files, c.files)
			disk := maps.Clone(files)
			maps.Copy(disk, c.disk)
			_, faults := inspect(t, config.OpenTofu, files, driver.InspectRequest{
				Fields: spec(t, c.fields), Disk: disk.fs(), Ignored: ignored.MatchString, Submodules: strings.Fields(c.submodule),
				Covered: func(name string) bool {
					_, ok := c.disk[name]
					return ok && c.external != "" && strings.HasPrefix(name, c.external)
				},
			})
			if len(faults) != min(1, len(c.want)) {
				t.Fatalf("got %v", faults)
			}
			for _, fault := range faults {
				if got := fmt.Sprint(fault.Code, " ", fault.Severity, " ", fault); !regexp.MustCompile("(?s)" + c.want).MatchString(got) {
					t.Errorf("%q does not match %q", got, c.want)
				}
			}
		})
	}
}
