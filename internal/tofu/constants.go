package tofu

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// constantsFile sorts after any of the user's, and the last override wins.
const constantsFile = "~nyl_constants_override.tf.json"

// overrideConstants makes the values of the const variables their defaults.
// Terraform's `state show` needs them to load the module, but reads no flag, file
// or environment variable. The override is a link into the private folder, so no
// value is written into the checkout.
func overrideConstants(root config.Root, own digest.Value, privateFolder string) error {
	files, err := readVarFiles(root)
	if err != nil {
		return err
	}
	// The unit's var files are read first, but outrank those that the tool loads unasked.
	sources := slices.Concat(files[len(root.VarFiles):], files[:len(root.VarFiles)], []map[string]digest.Value{own.Map()})
	declarations := map[string]digest.Value{}
	for name, variable := range root.Module.Variables {
		if value := givenValue(name, sources); variable.Const && !value.IsZero() {
			declarations[name] = digest.Object(map[string]digest.Value{"default": value})
		}
	}
	if len(declarations) == 0 {
		return nil
	}
	file, override := filepath.Join(privateFolder, constantsFile), digest.Object(map[string]digest.Value{"variable": digest.Object(declarations)})
	if err := os.WriteFile(file, override.AppendJSON(nil), 0o600); err != nil {
		return err
	}
	return os.Symlink(file, filepath.Join(root.Dir, constantsFile))
}

// givenValue returns a variable's value from the last source that has one, or else from the environment.
func givenValue(name string, sources []map[string]digest.Value) digest.Value {
	for _, source := range slices.Backward(sources) {
		if value, ok := source[name]; ok {
			return value
		}
	}
	text, ok := os.LookupEnv("TF_VAR_" + name)
	if !ok {
		return digest.Value{}
	}
	if strings.IndexAny(text, "[{") != 0 {
		return digest.String(text)
	}
	parsed, _ := module.ReadVarFile("environment.tfvars", []byte("value = "+text+"\n"))
	return parsed["value"]
}
