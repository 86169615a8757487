package secret_test

import (
	"strings"
	"testing"

	"nyl/internal/secret"
)

func TestCredentialsAreOneObjectOfVariables(t *testing.T) {
	store := secret.NewStore(secret.ProviderConfig{}, t.TempDir())
	fetch := func(script string) (map[string]string, error) {
		t.Setenv("SCRIPT", script) // an error quotes the command
		return store.Credentials(t.Context(), []string{"sh", "-c", `eval "$SCRIPT"`}, secret.CredentialsRequest{Environment: "live", Unit: "db", Access: secret.AccessRead})
	}
	if got, err := fetch(`echo "{\"A\": \"$NYL_ENVIRONMENT $NYL_UNIT $NYL_ACCESS\", \"N\": 12}"`); err != nil || got["A"] != "live db read" || got["N"] != "12" {
		t.Errorf("got %v, %v", got, err)
	}
	for script, want := range map[string]string{
		`echo A=canary`:                           "no JSON object",
		`echo '{"A": "canary"} {}'`:               "no JSON object",
		`echo '["canary"]'`:                       "no JSON object",
		`echo '{"A": ""}'`:                        "no variable",
		`echo '{}'`:                               "no variable",
		`echo '{"Credentials": {"A": "canary"}}'`: "gave Credentials a value of type object",
		`echo '{"a canary": "x"}'`:                "no name of a variable",
		`echo '{"TF_CLI_ARGS": "canary"}'`:        "no unit may have",
		`echo canary; echo canary >&2; exit 3`:    "exit status 3",
	} {
		if _, err := fetch(script); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%s: got %v, want an error with %q and no secret", script, err, want)
		}
	}
}
