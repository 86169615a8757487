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
		true: "AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN PGPASSWORD TF_TOKEN_example_id TF_VAR_dbPassword GOOGLE_CREDENTIALS access_key client_key sas_token",
		false: "key workspace_key_prefix kms_key_id secret_suffix shared_credentials_files skip_credentials_validation use_azuread_auth " +
			"AWS_PROFILE SSH_AUTH_SOCK AWS_WEB_IDENTITY_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS PATH",
	} {
		for name := range strings.FieldsSeq(names) {
			if IsCredentialName(name) != want {
				t.Errorf("IsCredentialName(%q) is not %v", name, want)
			}
		}
	}
}
