package secret

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

// Access is how much an execution may do with its credentials.
type Access string

// The values of NYL_ACCESS.
const (
	AccessRead  Access = "read"
	AccessWrite Access = "write"
)

// CredentialsRequest says whom a command's credentials are for.
type CredentialsRequest struct {
	Environment, Unit string
	Access            Access
}

// Credentials runs a command as the secrets provider is run, and returns the variables
// that it prints. Nothing is kept for a later call, and no error quotes what it printed.
func (s *Store) Credentials(ctx context.Context, command []string, request CredentialsRequest) (map[string]string, error) {
	env := []string{"NYL_ENVIRONMENT=" + request.Environment, "NYL_UNIT=" + request.Unit, "NYL_ACCESS=" + string(request.Access)}
	refuse := func(format string, args ...any) error {
		return finding.Errorf(CodeCredentials, "the credentials command %q "+format, slices.Insert(args, 0, any(command[0]))...).
			WithHint(`it must print one JSON object, such as {"AWS_SESSION_TOKEN": "…"}. What it printed may hold secrets; to see it, run in the project folder: %s %s`,
				strings.Join(env, " "), ShellWords(command...))
	}
	stdout, _, err := s.run(ctx, command, env...)
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return nil, refuse("failed: %v", err)
	} else if err != nil {
		return nil, finding.Errorf(CodeCredentials, "the credentials command can't be run: %v", err).
			WithHint("install it, or correct env.credentials.command; a path starts at the project folder")
	}
	printed, err := digest.Parse(stdout)
	if err != nil || printed.Type() != digest.TypeObject {
		return nil, refuse("printed no JSON object, or something beside it")
	}
	variables := map[string]string{}
	for name, value := range printed.Fields() {
		switch {
		case !nameSyntax().MatchString(name):
			return nil, refuse("printed a key that is no name of a variable")
		case value.Type() != digest.TypeString && value.Type() != digest.TypeNumber:
			return nil, refuse("gave %s a value of type %s, not a string", name, value.Type())
		}
		if remedy, isReserved := reservation(name); isReserved {
			return nil, refuse("printed %s, which no unit may have: %s", name, remedy)
		}
		variables[name] = value.Text()
	}
	if cmp.Or(slices.Collect(maps.Values(variables))...) == "" {
		// The unit would run on whatever other credentials it finds.
		return nil, refuse("printed no variable that has a value")
	}
	return variables, nil
}
