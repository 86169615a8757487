package config_test

import (
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/config"
)

const (
	commit = "0123456789abcdef0123456789abcdef01234567"
	pin    = "sha256:" + commit + "89abcdef0123456789abcdef"
)

// describe gives no file system, so a read would panic.
func describe(t *testing.T, fields string) (driver.Description, finding.List) {
	t.Helper()
	return config.OpenTofu.Describe(spec(t, fields), driver.Files{Project: "infra"})
}

func TestSpellingsOfOneUnitShareAKey(t *testing.T) {
	groups := [][]string{
		{
			``, `"source": {"path": "./app/"}`, `"source": {"path": "/infra/app"}`, `"files": ["./app/**"]`,
			`"workspace": "default", "lockTimeout": "5m", "parallelism": 2, "variables": {}, "varFiles": [], "backend": {}, "context": {}, "extraFiles": []`,
		},
		{`"files": ["b/**", "app/**"]`, `"files": ["app/**", "./b/**", "b/**"]`},
		{
			`"source": {"module": "git::https://example.com/r.git//mods/a?ref=` + commit + `"}`,
			`"source": {"repository": "https://example.com/r.git", "revision": "main", "path": "./mods/a", "commit": "` + strings.Repeat("f", 40) + `"}`,
		},
		{`"source": {"module": "git::file:///srv/r?ref=` + commit + `"}`, `"source": {"repository": "file:///srv/r", "commit": "` + commit + `"}`},
		{`"source": {"module": "git::git@example.com:r.git//a?ref=` + commit + `"}`, `"source": {"repository": "git@example.com:r.git", "path": "a", "commit": "` + commit + `"}`},
		{`"context": {"providers": [{"name": "a", "type": "aws"}]}`, `"context": {"providers": [{"name": "b", "type": "aws", "config": {}}]}`},
		{`"context": {"providers": [{"name": "a", "type": "aws", "config": {"region": "x"}}]}`},
		{`"context": {"backend": {"name": "a", "type": "s3", "config": {"bucket": "x"}}}`},
		{`"context": {"backend": {"name": "a", "type": "s3", "config": {"bucket": "y"}}}`},
		{`"variables": {"a": null}`}, {`"workspace": "w"`}, {`"version": "1.2.3"`}, {`"backendId": "x"`},
		{`"varFiles": ["a", "b"]`}, {`"varFiles": ["b", "a"]`},
		{
			`"source": {"module": "acme/vpc/aws//sub", "version": "1.0.0", "digest": "` + pin + `"}`,
			`"source": {"module": "https://h/vpc.zip//./sub/?archive=zip", "digest": "` + pin + `"}`,
			`"source": {"module": "git::https://h/r//sub?ref=main", "digest": "` + pin + `"}, "files": ["**"]`,
		},
		{`"source": {"module": "oci://h/vpc?tag=v1", "digest": "` + pin + `"}`, `"source": {"module": "https://h/v.tgz//*", "digest": "` + pin + `"}`},
		{`"extraFiles": [{"content": "a", "destination": "b"}]`, `"extraFiles": [{"content": "a", "destination": "b", "replace": false}]`},
		{`"extraFiles": [{"content": "", "destination": "b"}]`}, {`"extraFiles": [{"content": "a", "destination": "b", "replace": true}]`},
		{`"context": {"providers": [{"name": "a", "type": "aws", "inline": "provider \"aws\" {}"}]}`},
		{`"source": {"inline": "# a"}`}, {`"source": {"inline": "# b"}`},
		{`"extraFiles": [{"source": "a", "destination": "b"}]`, `"extraFiles": [{"source": "./a", "destination": "./b"}]`},
	}
	groupOf := map[string]int{}
	for i, group := range groups {
		for j, fields := range group {
			description, faults := describe(t, fields)
			key := description.KeyFields.String()
			if earlier, seen := groupOf[key]; len(faults) > 0 || seen != (j > 0) || seen && earlier != i {
				t.Errorf("{%s}: key %s, findings %v", fields, key, faults)
			}
			groupOf[key] = i
		}
	}
}

func TestOnlyNewerFieldsNeedTheSecondFormat(t *testing.T) {
	for fields, want := range map[string]bool{
		`"source": {"module": "git::https://h/r?ref=` + commit + `"}, "version": "1.2.3"`: false,
		`"extraFiles": [{"source": "a", "destination": "b", "replace": false}]`:           false,
		`"extraFiles": [{"source": "a", "destination": "b", "replace": true}]`:            true,
		`"extraFiles": [{"content": "", "destination": "b"}]`:                             true,
		`"source": {"module": "oci://h/m", "digest": "` + pin + `"}`:                      true,
		inlineProvider(`provider "x" {}`):                                                 true,
	} {
		if description, faults := describe(t, fields); faults != nil || description.NeedsFormat2 != want {
			t.Errorf("{%s}: got %v, %v", fields, description.NeedsFormat2, faults)
		}
	}
}

func inlineProvider(text string) string {
	return `"context": {"providers": [{"name": "p", "type": "x", "inline": ` + digest.String(text).String() + `}]}`
}

func TestAnInlineProviderConfigHoldsNoCredential(t *testing.T) {
	block := func(body string) string { return "provider \"x\" {\n" + body + "\n}" }
	for text, want := range map[string]string{
		block(`token = var.token`):                                                          "",
		block(`token = file("token.txt")`):                                                  "",
		block(`headers = { Authorization = "Bearer ${var.token}" }`):                        "",
		block(`url = "https://u:${var.password}@h/?token=${var.token}"`):                    "",
		block("exec {\nargs = [\"--token\", var.token, \"-v\"]\n}"):                         "",
		block("alias = \"a\"\nfor_each = var.m\nregion = each.key") + "\nvariable \"m\" {}": "",
		block(`token = "canary"`):                                                           `"token" of ProviderConfig "p" holds a credential (inline:2)`,
		block(`token = var.ci ? var.token : "canary"`):                                      "credential",
		block(`token = coalesce(var.token, "canary")`):                                      "credential",
		block(`url = "https://u:canary@${var.host}"`):                                       "credential",
		block(`headers = { Authorization = "canary", Host = var.host }`):                    "credential",
		block("login {\nuser = var.user\npassword = \"canary\"\n}"):                         "credential",
		block("# -----BEGIN PRIVATE KEY----- canary"):                                       "credential",
		block("") + "\nvariable \"password\" { default = \"canary\" }":                      "credential",
		block(`token = "canary`):                                                            "syntax error",
		block("") + "\nresource \"x_y\" \"a\" {}":                                           "only variables and blocks",
		`provider "y" {}`: "no block for provider",
		`region = "a"`:    "outside any block",
	} {
		_, faults := describe(t, inlineProvider(text))
		if got := faults.Error(); (want == "") != (faults == nil) || !strings.Contains(got, want) || strings.Contains(got, "canary") ||
			faults != nil && (faults[0].Field != "/context/providers/0/inline" || faults[0].File != "") {
			t.Errorf("%s\ngot %v, want %q", text, faults, want)
		}
	}
}

func TestWhatTheToolLoadsIsAnInputWhateverFilesSays(t *testing.T) {
	description, _ := describe(t, `"source": {"path": "a[1]"}, "files": ["other/**"]`)
	glob := description.Inputs.Globs[1].Path
	for name, want := range map[string]bool{"main.tf": true, "x.tofu.json": true, ".terraform.lock.hcl": true, "terraform.tfvars": true, "x.auto.tfvars.json": true, "README.md": false} {
		if doublestar.MatchUnvalidated(glob, "infra/a[1]/"+name) != want {
			t.Errorf("%s against %s: want %v", glob, name, want)
		}
	}
}

func TestDescribeRefusesWithoutEchoingCredentials(t *testing.T) {
	for fields, code := range map[string]finding.Code{
		`"source": {}`:                                                                                                config.CodeSpec,
		`"source": {"path": "a", "inline": "b"}`:                                                                      config.CodeSpec,
		`"source": {"repository": "r", "revision": "main"}`:                                                           config.CodeSpec,
		`"source": {"module": "git::https://h/r//a?ref=main"}`:                                                        config.CodeSpec,
		`"source": {"module": "https://u:canary@h/r"}`:                                                                config.CodeCredential,
		`"source": {"module": "git::https://canary@h/r//a?ref=` + commit + `"}`:                                       config.CodeCredential,
		`"source": {"repository": "ssh://git:canary@h/r"}`:                                                            config.CodeCredential,
		`"source": {"path": "../.."}`:                                                                                 driver.CodePathOutside,
		`"source": {"module": "s3::https://h/m.zip?X-Amz-Signature=canary"}`:                                          config.CodeCredential,
		`"source": {"module": "git@h:r.git?sshkey=canary"}`:                                                           config.CodeCredential,
		`"source": {"module": "acme/vpc/aws", "version": "1.0.0"}`:                                                    config.CodeSpec,
		`"source": {"module": "acme/vpc/aws", "version": "~> 1.0", "digest": "` + pin + `"}`:                          config.CodeSpec,
		`"source": {"module": "oci://h/m", "version": "1.0.0", "digest": "` + pin + `"}`:                              config.CodeSpec,
		`"source": {"module": "oci://h/m//../a", "digest": "` + pin + `"}`:                                            config.CodeSpec,
		`"source": {"module": "./m", "digest": "` + pin + `"}`:                                                        config.CodeSpec,
		`"source": {"repository": "r", "commit": "` + commit + `", "digest": "` + pin + `"}`:                          config.CodeSpec,
		`"extraFiles": [{"destination": "a"}]`:                                                                        config.CodeSpec,
		`"extraFiles": [{"source": "a", "content": "", "destination": "a"}]`:                                          config.CodeSpec,
		`"extraFiles": [{"content": "-----BEGIN EC PRIVATE KEY-----\ncanary", "destination": "a"}]`:                   config.CodeCredential,
		`"extraFiles": [{"content": "k = \"LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCmNhbmFyeQo=\"", "destination": "a"}]`: config.CodeCredential,
		`"context": {"backend": {"name": "b", "type": "local", "inline": "x"}}`:                                       config.CodeSpec,
		`"context": {"providers": [{"name": "p", "type": "x", "inline": "provider \"x\" {}", "config": {}}]}`:         config.CodeSpec,
		`"varFiles": ["../../x"]`:                                                                                     driver.CodePathOutside,
		`"files": ["a["]`:                                                                                             config.CodeSpec,
		`"version": "~> 1.5"`:                                                                                         config.CodeSpec,
		`"workspace": "-force"`:                                                                                       config.CodeSpec,
		`"workspace": "a/b"`:                                                                                          config.CodeSpec,
		`"lockTimeout": "soon"`:                                                                                       config.CodeSpec,
		`"extraFiles": [{"source": "a", "destination": "b/../../c"}]`:                                                 config.CodeSpec,
		`"extraFiles": [{"source": "a", "destination": "/c"}]`:                                                        config.CodeSpec,
		`"context": {"providers": [{"type": "x", "config": {"a": [{"url": "https://u:canary@h"}]}}]}`:                 config.CodeCredential,
		`"extraFiles": [{"source": "a", "destination": "c/"}]`:                                                        config.CodeSpec,
		`"context": {"backend": {"name": "b", "type": "local", "source": "hashicorp/local"}}`:                         config.CodeSpec,
		`"backend": {"secret_key": "canary"}`:                                                                         config.CodeCredential,
		`"backend": {"conn_str": "postgres://u:canary@h/db"}`:                                                         config.CodeCredential,
		`"backend": {"conn_str": "host=h password=canary"}`:                                                           config.CodeCredential,
		`"backend": {"address": "https://h/s?token=canary"}`:                                                          config.CodeCredential,
		`"backend": {"headers": {"Authorization": "canary"}}`:                                                         config.CodeCredential,
		`"backend": {"credentials": "{\"private_key\": \"canary\"}"}`:                                                 config.CodeCredential,
		`"context": {"backend": {"name": "b", "type": "http", "config": {"password": "canary"}}}`:                     config.CodeCredential,
		`"context": {"providers": [{"name": "p", "type": "x", "config": {"token": "canary"}}]}`:                       config.CodeCredential,
	} {
		if _, faults := describe(t, fields); len(faults) != 1 || faults[0].Code != code || faults[0].Field == "" || strings.Contains(faults.Error(), "canary") {
			t.Errorf("{%s}: got %v, want %s", fields, faults, code)
		}
	}
}

func TestOrdinarySettingsAreNoCredentials(t *testing.T) {
	for name := range strings.FieldsSeq(`key secret_suffix workspace_key_prefix kms_key_id kms_encryption_key shared_credentials_files
		skip_credentials_validation use_azuread_auth credentials auth key_file username conn_str oidc_token_file_path`) {
		if config.IsCredential("", name, digest.String("postgres://user@host/db?sslmode=disable")) {
			t.Errorf("%s counts as a credential", name)
		}
	}
	if config.IsCredential("", "default_tags", digest.Object(nil).With("HoldsSecrets", digest.String("no"))) {
		t.Error("a tag counts as a credential")
	}
}
