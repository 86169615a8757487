package tofu

import (
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"nyl/internal/digest"
	"nyl/internal/tofu/module"
)

const encryptionVariable = "TF_ENCRYPTION"

// isKeySetting reports whether a setting of a key provider holds key material.
func isKeySetting(name string) bool {
	return slices.Contains([]string{"passphrase", "key", "token", "secret_key", "credentials", "access_token", "client_secret"}, name)
}

// learnKeys masks the literal keys of the encryption configuration, and returns
// the variables that supply keys, whether or not they are declared sensitive.
func (m *masks) learnKeys(root *module.Module, files fs.FS) []string {
	sources := [][]byte{[]byte(os.Getenv(encryptionVariable))}
	if root.Encrypted {
		for _, file := range root.Files {
			content, _ := fs.ReadFile(files, file)
			sources = append(sources, content)
		}
	}
	var variables []string
	for _, source := range sources {
		// A file with a syntax error still yields the blocks before it.
		file, _ := module.Parse("", source)
		if body, ok := file.Body.(*hclsyntax.Body); ok {
			for _, key := range keyExpressions(body) {
				variables = append(variables, m.learnKey(key)...)
			}
		}
	}
	return variables
}

func (m *masks) learnKey(key hcl.Expression) (variables []string) {
	if value, faults := key.Value(nil); !faults.HasErrors() && !value.IsNull() && value.Type().FriendlyName() == "string" {
		m.learnFromEnvironment(digest.String(value.AsString()))
	}
	for _, reference := range key.Variables() {
		if reference.RootName() != "var" || len(reference) < 2 {
			continue
		}
		if name, ok := reference[1].(hcl.TraverseAttr); ok {
			variables = append(variables, name.Name)
		}
	}
	return variables
}

func keyExpressions(body *hclsyntax.Body) []hcl.Expression {
	var keys []hcl.Expression
	for _, block := range body.Blocks {
		switch block.Type {
		case "terraform", "encryption":
			keys = append(keys, keyExpressions(block.Body)...)
		case "key_provider":
			for setting := range maps.Values(block.Body.Attributes) {
				if isKeySetting(setting.Name) {
					keys = append(keys, setting.Expr)
				}
			}
		}
	}
	return keys
}
