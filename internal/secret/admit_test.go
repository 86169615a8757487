package secret

import (
	"slices"
	"strings"
	"testing"

	"nyl/internal/finding"
)

func TestAdmit(t *testing.T) {
	admitted, err := Admit(Admission{
		Passthrough: []string{"TF_*", "PG_CONN_STR", "UNSET", "REGION"},
		Values:      map[string]string{"REGION": "eu-west-1"},
		Secrets:     map[string]string{"DB": "from-provider"},
	}, []string{
		"PATH=/bin", "OTHER_TOKEN=unadmitted", "REGION=overridden", "TMPDIR=/x", "TF_LOG=trace", "TF_CLI_ARGS_plan=-destroy",
		"AWS_EC2_METADATA_DISABLED=true", "HTTPS_PROXY=http://me:p%40ssword@proxy.test", "PG_CONN_STR=host=db password='two words'",
		`TF_ENCRYPTION=key_provider "pbkdf2" "main" { passphrase = "inner-phrase" }`, "TF_VAR_token_file=/run/file",
	})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, variable := range admitted.Variables {
		name, _, _ := strings.Cut(variable, "=")
		names = append(names, name)
	}
	const want = "AWS_EC2_METADATA_DISABLED CHECKPOINT_DISABLE DB HTTPS_PROXY PATH PG_CONN_STR REGION TF_ENCRYPTION TF_VAR_token_file"
	if strings.Join(names, " ") != want || !slices.Contains(admitted.Variables, "REGION=eu-west-1") {
		t.Errorf("admitted %q", admitted.Variables)
	}
	got := knowing(admitted.Sensitive...).Mask("from-provider, p%40ssword, p@ssword, two words, inner-phrase, pbkdf2, /run/file, eu-west-1")
	if got != "***, ***, ***, ***, ***, pbkdf2, /run/file, eu-west-1" {
		t.Errorf("masked to %q", got)
	}
}

func TestAdmitRefuses(t *testing.T) {
	for _, a := range []Admission{
		{Passthrough: []string{"TF_WORKSPACE"}},
		{Passthrough: []string{"TF_CLI_ARGS*"}},
		{Passthrough: []string{"TF_LOG*"}},
		{Passthrough: []string{"AWS_["}},
		{Values: map[string]string{"TF_DATA_DIR": "x"}},
		{Values: map[string]string{"A=canary": "x"}},
		{Secrets: map[string]string{"A": "canary\x00"}},
		{Values: map[string]string{"A": "x"}, Secrets: map[string]string{"A": "canary"}},
	} {
		if _, err := Admit(a, nil); !finding.From(err, finding.Internal).Has(CodeVariable) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%q: %v", a, err)
		}
	}
}

func TestIsCredentialName(t *testing.T) {
	for want, names := range map[bool]string{
		true: "AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN PGPASSWORD TF_TOKEN_example_id TF_VAR_dbPassword GOOGLE_CREDENTIALS access_key client_key sas_token " +
			"DB_PASSWORD1 API_KEY2 VAULT_SECRET_ID TF_VAR_approle_secret_id SECRET_ID SSHPASS DBPASS_2 LDAP_BINDPW TS_AUTHKEY VPN_PSK",
		false: "key workspace_key_prefix kms_key_id secret_suffix shared_credentials_files skip_credentials_validation use_azuread_auth " +
			"AWS_PROFILE SSH_AUTH_SOCK AWS_WEB_IDENTITY_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS PATH " +
			"AUTH0_DOMAIN GIT_ASKPASS OLDPWD PROXY_BYPASS KEY_VAULT_SECRET_ID DB_SECRET_ID VAULT_ROLE_ID PUBLIC_KEY2 1",
	} {
		for name := range strings.FieldsSeq(names) {
			if IsCredentialName(name) != want {
				t.Errorf("IsCredentialName(%q) is not %v", name, want)
			}
		}
	}
}

func TestPasswordsInConnectionStrings(t *testing.T) {
	for value, test := range map[string]struct{ password, masked string }{
		`Server=db;Password=left&right;User=app`:  {"left&right", `Server=db;Password=***;User=app`},
		`Password=left&right;`:                    {"left&right", `Password=***;`},
		`Server=db; Password=two words;User=app`:  {"two words", `Server=db; Password=***;User=app`},
		`Server=db;Password="two words";User=app`: {"two words", `Server=db;Password="***";User=app`},
		`Password="say ""when""";User=app`:        {`say "when"`, `Password="***";User=app`},
		`Password='it''s;mine';User=app`:          {"it's;mine", `Password='***';User=app`},
		`Driver={x};Pwd={left;ri}}ght};Uid=app`:   {"left;ri}ght", `Driver={x};Pwd={***};Uid=app`},
		`host=db password=left;right user=app`:    {"left;right", `host=db password=*** user=app`},
		`host=db password='it\'s mine' user=app`:  {"it's mine", `host=db password='***' user=app`},
		`db://h/d?password=left%26right&user=app`: {"left&right", `db://h/d?password=***&user=app`},
		`https://h/c?sv=2020&sig=c2lnbmVk&sp=r`:   {"c2lnbmVk", `https://h/c?sv=2020&sig=***&sp=r`},
		`-Xmx1g -Ddb.password=left&right -ea`:     {"left&right", `-Xmx1g -Ddb.password=*** -ea`},
		`Server=db;Password=a&b;`:                 {"", `Server=db;***;`},
		`Server=db;Pwd={p;q}`:                     {"", `Server=db;***`},
		`Server=db;Password=;use_token=1;x=y`:     {"", `Server=db;Password=;use_token=1;x=y`},
	} {
		admitted, err := Admit(Admission{Passthrough: []string{"DB"}}, []string{"DB=" + value})
		if err != nil {
			t.Fatal(err)
		}
		m := knowing(admitted.Sensitive...)
		if got := m.Mask(value); got != test.masked {
			t.Errorf("%s is masked to %s", value, got)
		}
		if got := m.Mask(test.password); test.password != "" && got != Hidden {
			t.Errorf("the password of %s is masked to %s", value, got)
		}
	}
}

func TestToolsKeepTheirSettingsButNotTheirTokens(t *testing.T) {
	settings := []string{
		"ASDF_TERRAFORM_VERSION=1.5.7", "CHECKPOINT_DISABLE=1", "MISE_DATA_DIR=/m", "TENV_ROOT=/t", "TFENV_TERRAFORM_VERSION=1.5.7",
		"TOFUENV_TOFU_VERSION=1.9.1", "XDG_CONFIG_HOME=/c", "XDG_DATA_HOME=/d",
	}
	others := []string{"TENV_GITHUB_TOKEN=x", "TOFUENV_GITHUB_TOKEN=x", "MISE_SOPS_AGE_KEY=x", "TFENV_REMOTE_PASSWORD=x", "XDG_RUNTIME_DIR=/r"}
	if admitted, err := Admit(Admission{}, append(others, settings...)); err != nil || !slices.Equal(admitted.Variables, settings) {
		t.Errorf("admitted %q, %v", admitted.Variables, err)
	}
}
