package terragrunt

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
	"nyl/internal/proposal"
	"nyl/internal/secret"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
)

// secretSource is where a run gets a secret: from a sops file, from a program, or else from a variable of nyl's environment.
type secretSource struct {
	encrypted *evaluate.Encrypted
	program   *evaluate.Printed
	variable  string
}

// secretOf returns the source of a value that is a secret, or an environment variable that is not set and could be one.
func secretOf(v cty.Value) (source secretSource, ok bool) {
	if from, isVariable := evaluate.SymbolOf(v).(*evaluate.Variable); isVariable {
		return secretSource{variable: from.Name}, from.Value.IsNull()
	}
	if program, isPrinted := evaluate.SymbolOf(v).(*evaluate.Printed); isPrinted {
		return secretSource{program: program}, true
	}
	encrypted := evaluate.EncryptedOf(v)
	return secretSource{encrypted: encrypted}, encrypted != nil
}

func argumentsHoldSecret(words []string) bool {
	return config.IsCredential("", "args", digest.Strings(words)) || config.HasSecretForm(strings.Join(words, " ")) ||
		slices.ContainsFunc(words, config.HasSecretForm)
}

// secretsProvider is the one provider that serves all units.
type secretsProvider struct {
	// sopsFile is set if every secret is a key of that file.
	sopsFile string
	// needsScript says that some secret is not in the environment.
	needsScript bool
}

func providerFor(all []*translation) (p secretsProvider) {
	files := map[string]bool{}
	for _, t := range all {
		for _, source := range t.env.secrets {
			p.needsScript = p.needsScript || source.variable == ""
			if p.sopsFile = ""; source.encrypted != nil {
				// nyl's own provider has no key for a whole file, and takes a leading / for the machine's root.
				if shown := t.unit.tree.Display(source.encrypted.File); source.encrypted.Path != nil && !strings.HasPrefix(shown, "/") {
					p.sopsFile = shown
				}
			}
			files[p.sopsFile] = true
		}
	}
	if len(files) > 1 {
		p.sopsFile = ""
	}
	return p
}

// key returns a secret's key in the provider. project is the project folder, where the provider runs.
func (p secretsProvider) key(source secretSource, project string) string {
	switch {
	case source.program != nil:
		return "!cd " + secret.ShellWords("./"+relativePath(project, source.program.Dir)) + " && " + secret.ShellWords(source.program.Command...)
	case source.encrypted == nil:
		return source.variable
	case p.sopsFile != "":
		return strings.Join(source.encrypted.Path, "/")
	}
	parts := []string{relativePath(project, source.encrypted.File) + "#"}
	for _, name := range source.encrypted.Path {
		parts = append(parts, "["+digest.String(name).String()+"]")
	}
	return strings.Join(parts, "")
}

// secretScript serves a project whose secrets are in several places. nyl cuts one newline from what it prints.
const secretScript = `#!/bin/sh
# Prints the secret for a key of env.secrets. A key is the name of an environment variable,
# FILE#["a"]["b"] for one value of a sops file, FILE# for the whole file, or !COMMAND.
set -eu
case $1 in
'!'*) exec sh -c "${1#!}" ;;
*'#['*) sops --decrypt --output-type json --extract "[${1#*#[}" "./${1%%#[*}" ;;
*'#') sops --decrypt "./${1%#}" ;;
*) exec printenv "$1" ;;
esac
echo
`

// settings returns the [secrets] table of nyl.toml.
func (p secretsProvider) settings(files *newFiles) []proposal.Field {
	command := []string{"printenv"}
	switch {
	case p.sopsFile != "":
		return []proposal.Field{{Name: "provider", Value: digest.String("sops")}, {Name: "path", Value: digest.String(proposal.LiteralText(p.sopsFile))}}
	case p.needsScript:
		command = []string{"sh", files.add(sharedFolder, "secret.sh", secretScript)}
	}
	return []proposal.Field{{Name: "provider", Value: digest.String("command")}, {Name: "command", Value: digest.Strings(command)}}
}
