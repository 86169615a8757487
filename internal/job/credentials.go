package job

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/runner"
	"nyl/internal/secret"
	"nyl/internal/unit"
)

// access returns what a job needs of its credentials.
func (j *Job) access() secret.Access {
	if j.Preview || j.Adopt || j.Operation == driver.OperationVerify {
		return secret.AccessRead
	}
	return secret.AccessWrite
}

// addCredentials runs a job's credentials commands, and adds their variables to its secrets.
// The unit's own command wins over its ProviderConfigs', and any other overlap is refused:
// the wrong winner would be the wrong account.
func (l *Launcher) addCredentials(ctx context.Context, j *Job, spec *runner.Spec) error {
	if len(j.Governing.Credentials) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, j.Governing.TimeLimit())
	defer cancel()
	request := secret.CredentialsRequest{Environment: string(l.env.Name), Unit: string(j.Name()), Access: j.access()}
	givers, given := map[string]string{}, map[string]string{}
	for name := range j.Sent.Spec.EnvValues {
		givers[name] = "env.values"
	}
	for name := range j.Sent.Spec.EnvSecrets {
		givers[name] = "env.secrets"
	}
	for _, credentials := range j.Governing.Credentials {
		variables, err := l.secrets.Credentials(ctx, credentials.Command, request)
		if err != nil {
			return inCredentials(credentials, finding.From(err, secret.CodeCredentials)[0])
		}
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			earlier, byCommand := given[name]
			if giver := givers[name]; giver != "" && (!byCommand || credentials.Config != "" && earlier != variables[name]) {
				return inCredentials(credentials, finding.Errorf(secret.CodeCredentials, "the credentials command gives the variable %s, and so does %s", name, giver).
					WithHint("give each variable in one place; for two accounts, let each provider block take a variable or a role of its own"))
			}
			givers[name], given[name] = fmt.Sprintf("that of ProviderConfig %q", credentials.Config), variables[name]
		}
	}
	maps.Copy(given, spec.Secrets)
	spec.Secrets = given
	return nil
}

func inCredentials(credentials unit.Credentials, f finding.Finding) finding.Finding {
	if credentials.Config == "" {
		return f.InField("/env/credentials")
	}
	f.Message = fmt.Sprintf("ProviderConfig %q: %s", credentials.Config, f.Message)
	return f.InField("/context")
}
