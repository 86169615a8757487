package terragrunt

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/module"
)

// lookupFunc reads a variable of the shell that runs the import.
type lookupFunc func(name string) (value string, isSet bool)

// environment is a unit's env. It keeps each secret out of the manifest, and says where a run gets it.
type environment struct {
	unit      *unitReader
	lookupEnv lookupFunc

	values      map[string]string
	secrets     map[string]secretSource
	passthrough []string
	credentials []string
}

// giveFrom sets one of the unit's environment variables to a secret.
func (e *environment) giveFrom(name string, source secretSource, at finding.Position) {
	if source.program != nil {
		if command := source.program.Command; argumentsHoldSecret(command) {
			e.unit.report(evaluate.Faultf(at, "the arguments of run_cmd hold a secret, so %s is left out", name).WithHint("give it through env.secrets"))
			return
		}
		e.unit.report(differs(at, "the value for %s may be a secret, so each run gets it from the program of run_cmd", name).
			WithHint("if it is no secret, write it into the unit"))
		e.unit.noteMachinePath("the program for "+name, strings.Join(source.program.Command, " "), at)
	}
	if _, isSet := e.lookupEnv(source.variable); source.variable != "" && !isSet {
		e.unit.report(differs(at, "%s is taken for a secret, so it has no default and must be set", source.variable).
			WithHint("export it wherever nyl runs; to do without it, move %s from env.secrets to env.values, with the default as its value", name))
	}
	e.secrets[name] = source
}

// withhold keeps a secret out of the manifest. A run takes it from the environment, and fails without it.
func (e *environment) withhold(name string, value cty.Value, at finding.Position) {
	source, _ := secretOf(value)
	if value.Type() == cty.String && !value.IsNull() {
		source.program = e.unit.evaluated.ProgramWith(value.AsString())
	}
	if source != (secretSource{}) {
		e.giveFrom(name, source, at)
		return
	}
	e.secrets[name] = secretSource{variable: name}
	e.unit.report(differs(at, "the value for %s is or holds a secret, so it is not written down", name).
		WithHint("export that variable wherever nyl runs; if the value is no secret, move the entry from env.secrets to env.values"))
}

// giveSecret gives a generated variable its value if that is a secret, and reports whether it is.
func (e *environment) giveSecret(variable string, value cty.Value, at finding.Position) bool {
	source, ok := secretOf(value)
	switch {
	case ok:
		e.giveFrom(inputPrefix+variable, source, at)
	case evaluate.SymbolOf(value) == nil:
		e.withhold(inputPrefix+variable, value, at)
	default:
		return false
	}
	return true
}

func (e *environment) field(backend string, root *module.Module, provider secretsProvider, project string) digest.Value {
	var providers []string
	if root != nil {
		providers = root.Plugins
	}
	// Under Terragrunt the shell can set any variable of the module, and a secret often comes that way.
	passthrough := slices.Concat(proposal.Passthrough([]string{backend}, providers), e.passthrough, []string{inputPrefix + "*"})
	slices.Sort(passthrough)
	env := digest.Object(nil).With("passthrough", digest.Strings(slices.Compact(passthrough)))
	values, secrets := map[string]digest.Value{}, map[string]digest.Value{}
	for name, text := range e.values {
		values[name] = digest.String(text)
	}
	for name, source := range e.secrets {
		secrets[name] = digest.String(provider.key(source, project))
	}
	if len(values) > 0 {
		env = env.With("values", digest.Object(values))
	}
	if len(secrets) > 0 {
		env = env.With("secrets", digest.Object(secrets))
	}
	if e.credentials != nil {
		env = env.With("credentials", digest.Object(nil).With("command", digest.Strings(e.credentials)))
	}
	return env
}
