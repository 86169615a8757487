package local

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"nyl/internal/parallel"
	"nyl/internal/secret"
)

// environments picks units' variables out of this process's. Most units ask for
// the same ones, and looking through those for secrets is the main cost of a unit that starts no program.
type environments struct {
	environ []string
	known   parallel.Memo[string, environment]
}

// environment is a unit's variables, and the names of those that it does not get.
type environment struct {
	admitted secret.Admitted
	withheld []string
}

func (e *environments) admit(a secret.Admission) (environment, error) {
	return e.known.Get(fmt.Sprintf("%q", a), func() (environment, error) {
		admitted, err := secret.Admit(a, e.environ)
		return environment{admitted, withheld(e.environ, admitted)}, err
	})
}

// withheld returns the names of the variables that a unit does not admit.
func withheld(environ []string, admitted secret.Admitted) []string {
	names := map[string]bool{}
	for _, variable := range environ {
		name, _, _ := strings.Cut(variable, "=")
		names[name] = true
	}
	for _, variable := range admitted.Variables {
		name, _, _ := strings.Cut(variable, "=")
		delete(names, name)
	}
	return slices.Sorted(maps.Keys(names))
}
