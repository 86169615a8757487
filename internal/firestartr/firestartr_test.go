package firestartr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/unit/exact"
)

type files map[string]string

const (
	keyOne = "11111111-1111-4111-8111-11111111111a"
	keyTwo = "22222222-2222-4222-8222-22222222222b"
	// hidden must never reach a manifest or a message.
	hidden = "hunter2hunter2"
)

func yaml(t *testing.T, text string) exact.Node {
	t.Helper()
	parsed, faults := exact.ParseYAML("test", text)
	if faults != nil {
		t.Fatal(faults)
	}
	return parsed[0].Root
}

// claim returns a claim with these lines under providers.terraform, and with usual ones for the fields that they lack.
func claim(name string, lines ...string) string {
	usual := []string{"name: " + name, "source: Inline", "module: 'locals {}'", "tfStateKey: key-" + name, "context: {backend: {name: state}}"}
	for _, line := range usual {
		field, _, _ := strings.Cut(line, ":")
		if !slices.ContainsFunc(lines, func(own string) bool { return strings.HasPrefix(own, field+":") }) {
			lines = append(lines, line)
		}
	}
	return fmt.Sprintf("---\nkind: TFWorkspaceClaim\nname: %s\nproviders:\n  terraform:\n    %s\n", name, strings.Join(lines, "\n    "))
}

func configOf(name, spec string) string {
	return fmt.Sprintf("---\nkind: FirestartrProviderConfig\nmetadata: {name: %s}\nspec: %s\n", name, spec)
}

func rendered(name, key, annotations string) string {
	return fmt.Sprintf("---\nkind: FirestartrTerraformWorkspace\nmetadata: {name: %s-%s, annotations: {%s}}\nspec: {firestartr: {tfStateKey: %[2]s}}\n", name, key, annotations)
}

type importCase struct {
	// claims is the file app/claim.yaml.
	claims   string
	files    files
	existing []proposal.Existing
	// want has YAML for each NAME/POINTER, or "" where there must be nothing.
	want map[string]string
	// says has a text for each finding that must be there. Only those listed may disable a unit or refuse a claim.
	says []string
}

func (c importCase) repository() proposal.Repository {
	all := files{"app/claim.yaml": c.claims, "state.yaml": configOf("state", `{type: aws, config: '{"bucket": "b"}'}`)}
	maps.Copy(all, c.files)
	tree := fstest.MapFS{}
	for name, content := range all {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return proposal.Repository{Files: driver.Files{FS: tree, Project: "."}, Disk: tree, Paths: slices.Sorted(maps.Keys(all)), Existing: c.existing}
}

func (c importCase) run(t *testing.T) {
	p, err := Options{}.Find(t.Context(), c.repository())
	findings := slices.Concat(p.Findings, finding.From(err, finding.Internal))
	specs := map[string]digest.Value{}
	for _, d := range p.Documents {
		specs[d.Name], findings = asObject(d.Spec), append(findings, d.Findings...)
	}
	for at, text := range c.want {
		var want digest.Value
		if text != "" {
			want = yaml(t, text).Value()
		}
		if got, _ := digest.Object(specs).At(digest.Pointer("/" + at)); !got.Equal(want) {
			t.Errorf("%s is\n%s\nwant\n%s", at, got, want)
		}
	}
	var lines []string
	for _, f := range findings {
		line := fmt.Sprintf("%s %s: %s; %s\n", f.Severity, f.Position, f.Message, f.Hint)
		expected := slices.ContainsFunc(c.says, func(text string) bool { return strings.Contains(line, text) })
		if lines = append(lines, line); !expected && (f.Severity == finding.SeverityError || f.Code != proposal.CodeUndecided) {
			t.Errorf("unexpected %s", line)
		}
	}
	said := strings.Join(lines, "")
	for _, text := range c.says {
		if !strings.Contains(said, text) {
			t.Errorf("no finding says %q:\n%s", text, said)
		}
	}
	if all := said + digest.Object(specs).String(); strings.Contains(all, hidden) {
		t.Errorf("a secret is in %s", all)
	}
}

func runAll(t *testing.T, cases map[string]importCase) {
	for name, c := range cases {
		t.Run(name, c.run)
	}
}

func TestStateKeys(t *testing.T) {
	const (
		ofApp     = "firestartr.dev/claim-ref: TFWorkspaceClaim/app"
		ofVariant = ofApp + ", firestartr.dev/variant-of: app"
	)
	keyless := claim("app", "tfStateKey:")
	gone := map[string]string{"app": ""}
	runAll(t, map[string]importCase{
		"in the claim": {claims: claim("app"), want: files{"app/backend": "{key: key-app}", "app/context": "{backend: state}", "state/type": "s3"}},
		"nowhere":      {claims: keyless + claim("db"), want: gone, says: []string{"warning app/claim.yaml:3: claim app is left out: it has no tfStateKey"}},
		"rendered under an earlier name": {
			claims: keyless + rendered("old", keyOne, ofApp), want: files{"app/backend/key": keyOne},
		},
		"rendered without annotations": {
			claims: claim("app", "tfStateKey:", "name: My_App") + rendered("my-app", keyOne, ""), want: files{"app/backend/key": keyOne},
		},
		"only in the resource's name": {
			claims: keyless + "---\nkind: FirestartrTerraformWorkspace\nmetadata: {name: app-" + keyOne + "}\n", want: files{"app/backend/key": keyOne},
		},
		"not of a longer name":  {claims: keyless + rendered("app-dr", keyOne, ""), want: gone, says: []string{"no tfStateKey"}},
		"not of another claim":  {claims: keyless + rendered("app", keyOne, ofApp+"2"), want: gone, says: []string{"no tfStateKey"}},
		"not of its variant":    {claims: keyless + rendered("app-dr", keyOne, ofVariant), want: gone, says: []string{"no tfStateKey"}},
		"rendered with another": {claims: claim("app") + rendered("app", keyOne, ofApp), want: gone, says: []string{"is key-app here, but " + keyOne}},
		"rendered twice":        {claims: keyless + rendered("app", keyOne, ofApp) + rendered("app", keyTwo, ofApp), want: gone, says: []string{"but " + keyTwo}},
		"shared by two claims":  {claims: claim("app") + claim("db", "tfStateKey: key-app"), want: files{"app": "", "db": ""}, says: []string{"same tfStateKey"}},
		"two claims of a name":  {claims: claim("app") + claim("app", "tfStateKey: other"), want: gone, says: []string{"same name"}},
		"never inherited by a variant": {
			claims: claim("app", "variants: [{name: dr, overrides: {}}]"),
			want:   files{"app/backend/key": "key-app", "app/variants": "", "app-dr": ""}, says: []string{"claim app-dr is left out"},
		},
		"of each variant": {
			claims: claim("app", "variants: [{name: dr, overrides: {}}, {name: dr-us, overrides: {}}]") + rendered("app-dr-us", keyTwo, ofVariant) + rendered("app-dr", keyOne, ofVariant),
			want:   files{"app/variants/0/overrides/backend/key": keyOne, "app/variants/1/overrides/backend/key": keyTwo},
		},
		"context only in the resource": {
			claims: claim("app", "context:") + "---\nkind: FirestartrTerraformWorkspace\nmetadata: {name: app-key-app}\n" +
				"spec: {firestartr: {tfStateKey: key-app}, context: {backend: {ref: {name: state}}, providers: [{ref: {name: p}}]}}\n" + configOf("p", "{type: aws}"),
			want: files{"app/context": "{backend: state, providers: [p]}"},
		},
		"rendered on another backend": {
			claims: claim("app") + "---\nkind: FirestartrTerraformWorkspace\nmetadata: {name: app-key-app}\nspec: {firestartr: {tfStateKey: key-app}, context: {backend: {ref: {name: old}}}}\n",
			want:   gone, says: []string{`its backend is "state" here, but "old"`},
		},
	})
}

func TestBackends(t *testing.T) {
	on := func(spec string) files { return files{"state.yaml": configOf("state", spec)} }
	const secrets = "secrets: {s: {secretRef: {name: creds, key: k}}}"
	app := claim("app")
	runAll(t, map[string]importCase{
		"kubernetes": {
			claims: claim("app", "tfStateKey: a/b"), files: on(`{type: kubernetes, config: '{"namespace": "n", "host": "ignored"}'}`),
			want: files{"app/backend": "{secret_suffix: a-b}", "state": "{type: kubernetes, config: {namespace: n}, env: {passthrough: ['KUBE*']}}"},
		},
		"azurerm with a secret": {
			claims: app, files: on(`{type: azurerm, config: '{"container_name": "c", "client_secret": "${{ secrets.s }}"}', ` + secrets + `}`),
			want: files{"app/backend/key": "key-app", "state/config": "{container_name: c}", "state/env/secrets": "{ARM_CLIENT_SECRET: creds/k}"}, says: []string{"need 1 secret: creds/k"},
		},
		"a written credential": {
			claims: app, files: on(`{type: aws, config: '{"bucket": "b", "secret_key": "` + hidden + `"}'}`),
			want: files{"state/env/secrets": "{AWS_SECRET_ACCESS_KEY: state/secret_key}"}, says: []string{"is not copied"},
		},
		"a secret bucket":  {claims: app, files: on(`{type: aws, config: '{"bucket": "${{ secrets.s }}"}', ` + secrets + `}`), says: []string{`setting "bucket"`}},
		"an unknown type":  {claims: app, files: on(`{type: gcs, config: '{}'}`), says: []string{`the type "gcs"`}},
		"malformed JSON":   {claims: app, files: on(`{type: aws, config: '{"token": ` + hidden + `}'}`), says: []string{"state.yaml:4: claim app is left out: the config"}},
		"not found":        {claims: app, files: files{"state.yaml": ""}, says: []string{`"state" was not found; add --rendered`}},
		"none named":       {claims: claim("app", "context: {}"), says: []string{"names no backend"}},
		"two that differ":  {claims: app + configOf("state", `{type: aws, config: '{"bucket": "c"}'}`), says: []string{"differs from the one of that name"}},
		"two that are one": {claims: app + configOf("state", `{type: aws, config: '{"bucket": "b"}'}`), want: files{"state/config": "{bucket: b}"}},
		"a stranger of its name in the project": {
			claims: app, existing: []proposal.Existing{{Kind: proposal.KindProviderConfig, Name: "state"}},
			want: files{"app/context/backend": "state-2", "state-2/config/bucket": "b"},
		},
	})
}

func TestProviders(t *testing.T) {
	with := func(spec string, lines ...string) string {
		return claim("app", append(lines, "context: {backend: {name: state}, providers: [{name: my-p}]}")...) + configOf("my-p", spec)
	}
	const (
		secrets  = "secrets: {s: {secretRef: {name: creds, key: k}}}"
		variable = `variable \"secret_my_p_s\" {\n  type      = string\n  sensitive = true\n}\n`
		pinned   = "{type: aws, source: hashicorp/aws, version: '6.1.0', config: '{}'}"
	)
	runAll(t, map[string]importCase{
		"plain": {
			claims: with(`{type: aws, source: hashicorp/aws, version: '~> 6', config: '{"region": "eu", "default_tags": {"tags": {"a": "b"}}}', env: '{"TOKEN": "` + hidden + `"}'}`),
			want:   files{"my-p": "{type: aws, source: hashicorp/aws, version: '~> 6', config: {region: eu, default_tags: {tags: {a: b}}}, env: {passthrough: ['AWS_*']}}"},
			says:   []string{"the env of FirestartrProviderConfig my-p is not copied"},
		},
		"a secret in config": {
			claims: with(`{type: aws, config: '{"token": "${{ secrets.s }}", "default_tags": {"tags": {"a": "b"}}}', ` + secrets + `}`),
			want: files{
				"my-p/inline":      `"provider \"aws\" {\n  default_tags {\n    tags = { \"a\" = \"b\" }\n  }\n  token = var.secret_my_p_s\n}\n` + variable + `"`,
				"my-p/env/secrets": "{TF_VAR_secret_my_p_s: creds/k}", "my-p/config": "",
			},
		},
		"a secret in inline": {
			claims: with(`{type: x, config: '{}', inline: 'provider "x" { header = "Bearer ${{ secrets.s }}" }', ` + secrets + `}`),
			want:   files{"my-p/inline": `"provider \"x\" { header = \"Bearer ${var.secret_my_p_s}\" }\n` + variable + `"`},
		},
		"a template in config": {
			claims: with(`{type: x, config: '{"url": "a\"\\${lower(\"B\")}", "retry": [{"max": 2}]}'}`),
			want:   files{"my-p/inline": `"provider \"x\" {\n  retry {\n    max = 2\n  }\n  url = \"a\\\"\\\\${lower(\"B\")}\"\n}\n"`}, says: []string{"with a block for retry"},
		},
		"a credential in config": {
			claims: with(`{type: github, config: '{"app_auth": {"private_key": "` + hidden + `"}}'}`),
			want:   files{"my-p/env/secrets": "{TF_VAR_secret_my_p_app_auth_private_key: my-p/app_auth_private_key}"},
		},
		"a credential in inline":    {claims: with(`{type: x, inline: 'provider "x" { token = "` + hidden + `" }'}`), says: []string{`spells out a credential in "token"`}},
		"an undeclared secret":      {claims: with(`{type: x, config: '{"token": "${{ secrets.t }}"}', ` + secrets + `}`), says: []string{`no secretRef for its secret "t"`}},
		"a remote module's version": {claims: with(pinned, "source: Remote", "module: git::https://example.com/m"), want: files{"my-p/version": "", "my-p/source": "hashicorp/aws"}},
		"the module's own version": {
			claims: with(pinned, `module: "terraform {\n required_providers {\n aws = { version = \">= 5\" }\n}\n}"`), want: files{"my-p/version": ""},
		},
	})
}

func TestValues(t *testing.T) {
	db := claim("db", `module: "output \"host\" { value = 1 }\noutput \"pw\" {\n value = 1\n sensitive = true\n}\noutput \"unread\" { value = 1 }"`)
	with := func(values string, lines ...string) string {
		return claim("app", append(lines, "values: "+values)...) + db
	}
	runAll(t, map[string]importCase{
		"stay as they are": {
			claims: with(`{id: 9007199254740993, none: null, text: '{{ unit.name }} ${x}', secret_rotation_days: 30}`),
			want:   files{"app/variables": `{id: 9007199254740993, none: null, text: '{{ "{{" }} unit.name }} ${x}', secret_rotation_days: 30}`, "db/outputs": ""},
		},
		"a reference at any depth and in any case": {
			claims: with(`{a: [{b: '${{TFWorkspace:db:OUTPUTS.host}}'}], password: '${{ tfworkspace:db:outputs.pw }}'}`),
			want: files{
				"app/variables": "{a: [{b: {fromUnit: {unit: db, output: host}}}], password: {fromUnit: {unit: db, output: pw}}}",
				"db/outputs":    "{host: {type: any}, pw: {type: any, sensitive: true}}",
			},
		},
		"inside a string": {
			claims: with(`{url: 'https://${{ tfworkspace:db:outputs.host }}/x'}`), want: files{"app/variables/url": `{fromExpression: '"https://${unit.db.host}/x"'}`},
		},
		"a claim whose name is no unit's": {
			claims: claim("app", "values: {a: '${{ tfworkspace:1.Db:outputs.x }}!'}") + claim("1.Db"), want: files{"app/variables/a": `{fromExpression: '"${unit["1-db"].x}!"'}`},
		},
		"an unknown claim": {claims: with(`{a: '${{ tfworkspace:DB:outputs.host }}'}`), want: files{"app": ""}, says: []string{"claim DB, which was not found"}},
		"a claim that is left out": {
			claims: claim("top", "values: {a: '${{ tfworkspace:mid:outputs.x }}'}") + claim("mid", "values: {a: '${{ tfworkspace:low:outputs.x }}'}") + claim("low", "tfStateKey:") + db,
			want:   files{"top": "", "mid": ""}, says: []string{"claim mid, which is left out", "claim low, which is left out", "no tfStateKey"},
		},
		"secrets": {
			claims: with(`{a: '${{ secret:vault.one }}', b: 'ref:secretsclaim:vault:two', c: '${{ secrets.three }}'}`),
			want:   files{"app/env/secrets": "{TF_VAR_a: vault/one, TF_VAR_b: vault/two, TF_VAR_c: three}", "app/variables": ""},
		},
		"a secret inside a value": {claims: with(`{a: {b: 'x${{ secret:vault.one }}'}}`), want: files{"app/variables": ""}, says: []string{"error app/claim.yaml:6: a secret is only a part"}},
		"written secrets": {
			claims: with(`{password: `+hidden+`, pin: `+hidden+`, db: {url: 'pg://me:`+hidden+`@host'}}`, `module: 'variable "pin" { sensitive = true }'`),
			want:   files{"app/env/secrets": "{TF_VAR_password: app/password, TF_VAR_pin: app/pin, TF_VAR_db: app/db}"},
		},
		"names that only sound secret": {
			claims: with(`{secret_permissions: [Get], options: {http_tokens: required}, secret: 'arn:aws:x'}`, `module: 'resource "a" "b" { authorization = "NONE" }'`),
			want:   files{"app/env": "", "app/variables/secret_permissions": "[Get]"},
		},
		"a named secret in a list":            {claims: with(`{env: [{name: DB_PASSWORD, value: ` + hidden + `}]}`), want: files{"app/env/secrets": "{TF_VAR_env: app/env}"}},
		"a written secret beside a reference": {claims: with(`{url: 'pg://me:` + hidden + `@${{ tfworkspace:db:outputs.host }}'}`), says: []string{"only a part"}},
		"a key of nyl's":                      {claims: with(`{a: {fromExpression: 1 + 1}}`), says: []string{"error app/claim.yaml:6: nyl would read the key"}},
		"an automatic var file wins": {
			claims: with(`{a: 1, b: 2}`, "files: [{source: x, destination: x.auto.tfvars}]"), files: files{"app/x": "a = 3"}, want: files{"app/variables": "{b: 2}"},
		},
	})
}

func TestModules(t *testing.T) {
	inFolder := claim("app", "module:")
	runAll(t, map[string]importCase{
		"inline": {
			claims: claim("app", "files: [{source: ../x.tf, destination: main.tf}, {source: a, destination: d/a}]"), files: files{"x.tf": "", "app/a": ""},
			want: files{"app/source": "{inline: 'locals {}'}", "app/extraFiles": "[{source: x.tf, destination: main-2.tf}, {source: app/a, destination: d/a}]"},
		},
		"remote": {
			claims: claim("app", "source: remote", "module: git::https://example.com/m//x?ref=v1", "files: [{source: a, destination: a}]"), files: files{"app/a": ""},
			want: files{"app/source": "{module: 'git::https://example.com/m//x?ref=v1'}", "app/extraFiles": "[{source: app/a, destination: a, replace: true}]"},
		},
		"the claim's folder": {
			claims: claim("app", "module:", "files: [{source: a, destination: a}, {source: a, destination: b}]"), files: files{"app/main.tf": "", "app/a": "", "app/b": ""},
			want: files{"app/source": "{path: app}", "app/extraFiles": "[{source: app/a, destination: b, replace: true}]"},
		},
		"folders below it": {
			claims: inFolder, files: files{"app/main.tf": "", "app/sub/main.tf": "", "app2/other.tf": ""},
			want: files{"app/extraFiles": "[{source: app/main.tf, destination: claim-main.tf}, {source: app/sub/main.tf, destination: claim-sub-main.tf}]"},
		},
		"a var file that Firestartr leaves out": {claims: inFolder, files: files{"app/main.tf": "", "app/terraform.tfvars": ""}, want: files{"app/source/path": "", "app/extraFiles/0/source": "app/main.tf"}},
		"JSON that Firestartr leaves out":       {claims: inFolder, files: files{"app/main.tf": "", "app/x.tf.json": "{}"}, want: files{"app/source/path": "", "app/extraFiles/1": ""}},
		"no override file":                      {claims: inFolder, files: files{"app/a_override.tf": ""}, want: files{"app/extraFiles/0/destination": "claim-a-override.tf"}},
		"an empty folder":                       {claims: inFolder, says: []string{"no .tf file"}},
		"a broken file":                         {claims: inFolder, files: files{"app/main.tf": "\n\nlocals {"}, says: []string{"app/main.tf:3: claim app is left out"}},
		"broken text":                           {claims: claim("app", "module: |\n      locals {}\n      locals {"), says: []string{"app/claim.yaml:8: claim app is left out: the HCL of module does not parse"}},
		"a password in the text":                {claims: claim("app", `module: 'resource "a" "b" { password = "`+hidden+`" }'`), says: []string{`credential in "password"`}},
		"a password in a template":              {claims: claim("app", `module: 'locals { url = "pg://me:`+hidden+`@${var.host}" }'`), says: []string{`credential in "url"`}},
		"a token in the address":                {claims: claim("app", "source: Remote", "module: git::https://"+hidden+"@example.com/m"), says: []string{"address holds a credential"}},
		"a missing file":                        {claims: claim("app", "files: [{source: a, destination: a}]"), says: []string{`file "a" is not in the repository`}},
		"a destination outside":                 {claims: claim("app", "files: [{source: claim.yaml, destination: ../a}]"), says: []string{"not a file inside the workspace"}},
	})
}

func TestPolicyAndSync(t *testing.T) {
	runAll(t, map[string]importCase{
		"neither":       {claims: claim("app"), want: files{"app/policy": "observe", "app/sync": ""}},
		"an alias":      {claims: claim("app", "policy: create-update-only"), want: files{"app/policy": "apply"}},
		"a wrong one":   {claims: claim("app", "policy: all"), want: files{"app/policy": "observe"}, says: []string{`error app/claim.yaml:6: the policy "all"`}},
		"a wrong field": {claims: claim("app", "polcy: apply"), says: []string{`field "polcy"`}},
		"switched off":  {claims: claim("app", "sync: {enabled: false, period: 1h}"), want: files{"app/sync": ""}},
		"no interval":   {claims: claim("app", "sync: {enabled: true}"), want: files{"app/sync": "{period: 1m}"}},
		"a period":      {claims: claim("app", "sync: {enabled: true, period: 2d, policy: apply}"), want: files{"app/sync": "{period: 2d, policy: apply}"}},
		"a schedule":    {claims: claim("app", "sync: {enabled: true, schedule: '0 6 * * *', schedule_timezone: UTC}"), want: files{"app/sync": "{schedule: '0 6 * * *', timezone: UTC}"}},
		"the last day":  {claims: claim("app", "sync: {enabled: true, schedule: '0 6 L * *'}"), want: files{"app/sync": ""}, says: []string{"can't follow the claim's schedule"}},
		"full control":  {claims: claim("app", "sync: {enabled: true, policy: full-control}"), says: []string{"Firestartr only plans, but nyl sync repairs"}},
		"defaults": {
			claims: claim("app", "sync: {enabled: true, period: 1h}", "values: {a: 1}") + claim("db"),
			files:  files{".config/claims_defaults.yaml": "TFWorkspaceClaim: {providers: {terraform: {policy: apply, values: {a: 0, b: 2}, sync: {enabled: true, period: 1d, policy: apply}}}}"},
			want:   files{"app/policy": "apply", "app/variables": "{a: 1, b: 2}", "app/sync": "{period: 1h}", "db/sync": "{period: 1d, policy: apply}"},
		},
	})
}

func TestVariants(t *testing.T) {
	with := func(overrides string, lines ...string) string {
		return claim("app", append(lines, "name: tf", "variants: [{name: dr, overrides: {tfStateKey: key-dr, "+overrides+"}}]")...)
	}
	runAll(t, map[string]importCase{
		"lists merge by index": {
			claims: with("values: {zones: [c], tags: {b: 3}}, policy: apply", "values: {zones: [a, b], tags: {a: 1, b: 2}}"),
			want:   files{"app/variants": "[{name: dr, overrides: {backend: {key: key-dr}, policy: apply, variables: {zones: [c, b], tags: {b: 3}}}}]"},
		},
		"read by the workspace's name": {
			claims: with("") + claim("web", "values: {a: '${{ tfworkspace:tf-dr:outputs.x }}'}"),
			want:   files{"web/variables/a/fromUnit/unit": "app-dr", "app/outputs": "{x: {type: any}}"},
		},
		"another schedule": {
			claims: with("sync: {enabled: true, schedule: '0 6 * * *'}", "sync: {enabled: true, period: 1h}"),
			want:   files{"app/variants/0/overrides/sync": "{period: null, schedule: '0 6 * * *', timezone: Europe/Madrid}"},
		},
		"null is a value":       {claims: with("values: {b: null}", "values: {a: null}"), want: files{"app/variants/0/overrides/variables": "{b: null}"}},
		"an inherited secret":   {claims: with("", "values: {password: "+hidden+"}"), want: files{"app/variants/0/overrides": "{backend: {key: key-dr}}"}},
		"no sync":               {claims: with("sync: {enabled: false}", "sync: {enabled: true}"), want: files{"app/variants/0/overrides/sync": "{enabled: false}"}},
		"files of its own":      {claims: with("files: [{source: claim.yaml, destination: a}]"), want: files{"app/variants": "", "app-dr/backend/key": "key-dr"}},
		"a secret of its own":   {claims: with("values: {a: '${{ secret:s.k }}'}", "values: {a: plain}"), want: files{"app/variants": "", "app-dr/variables": ""}},
		"a module of its own":   {claims: with("module: x"), want: files{"app/variants": "", "app-dr": ""}, says: []string{`can't override "module"`}},
		"added to an older one": {claims: with(""), existing: []proposal.Existing{{Kind: defaultKind, Name: "app", From: "app/claim.yaml#app"}}, want: files{"app": "", "app-dr/backend/key": "key-dr"}},
	})
}

func TestWhatIsRead(t *testing.T) {
	runAll(t, map[string]importCase{
		"a broken file beside a good one": {
			claims: claim("app"), files: files{"db.yaml": "kind: TFWorkspaceClaim\nname: db\n  x: [\n", "chart.yaml": "{{ if }}: ["},
			want: files{"app/policy": "observe"}, says: []string{"warning db.yaml:3"},
		},
		"a BOM and CRLF": {claims: "\ufeff" + strings.ReplaceAll(claim("app"), "\n", "\r\n"), want: files{"app/backend/key": "key-app"}},
		"no claim":       {says: []string{"no YAML file of the project holds a TFWorkspaceClaim"}},
		"a unit of that name": {
			claims: claim("app"), existing: []proposal.Existing{{Kind: defaultKind, Name: "app"}}, want: files{"app": "", "app-2/backend/key": "key-app"},
		},
		"a claim that has moved, and whose key is no longer at hand": {
			claims: claim("app", "tfStateKey:", "variants: [{name: dr}]") + claim("web", "values: {a: '${{ tfworkspace:app:outputs.x }}'}"),
			existing: []proposal.Existing{
				{Kind: defaultKind, Name: "renamed", From: "old.yaml#app"}, {Kind: defaultKind, Name: "renamed-dr"},
				{Kind: proposal.KindProviderConfig, Name: "bucket", From: "rendered#backend:state"},
			},
			want: files{"app": "", "renamed-dr": "", "state": "", "web/context/backend": "bucket", "web/variables/a/fromUnit/unit": "renamed"},
		},
	})
}
