package module

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"nyl/internal/digest"
	"nyl/internal/expression"
	"nyl/internal/finding"
)

// ReadVarFile reads a .tfvars or .tfvars.json file. Its errors never quote the content.
func ReadVarFile(name string, content []byte) (map[string]digest.Value, error) {
	file, fault := parse(name, content)
	if fault != nil {
		return nil, syntaxError(name, content, fault)
	}
	definitions, faults := file.Body.JustAttributes()
	if fault := firstError(faults); fault != nil {
		return nil, finding.Errorf(CodeSyntax, "a variable file holds only assignments, one for each variable").
			WithHint("write name = value").At(finding.Position{File: name, Line: lineOf(fault)})
	}
	values := make(map[string]digest.Value, len(definitions))
	for variable, definition := range definitions {
		value, known := expression.FromCty(literal(definition))
		if !known {
			return nil, finding.Errorf(CodeSyntax, "the value of %q is not a constant", variable).
				WithHint("quote text; a variable file can't use references or functions").
				At(finding.Position{File: name, Line: definition.Range.Start.Line})
		}
		values[variable] = value
	}
	return values, nil
}

// syntaxError keeps to the parser's summary, since its detail may quote a secret.
func syntaxError(name string, content []byte, fault *hcl.Diagnostic) finding.Finding {
	at := finding.Position{File: name, Line: lineOf(fault)}
	if bytes.HasPrefix(content, []byte{0xff, 0xfe}) || bytes.HasPrefix(content, []byte{0xfe, 0xff}) {
		return finding.Errorf(CodeSyntax, "the file is in UTF-16, which the tools don't read").WithHint("save it as UTF-8").At(at)
	}
	summary, _, _ := strings.Cut(fault.Summary, ` "`)
	return finding.Errorf(CodeSyntax, "syntax error: %s", strings.ToLower(summary)).WithHint("correct the file at that line").At(at)
}

// AutoVarFiles returns the variable files that the tools load from a root module
// without being asked, lowest precedence first.
func AutoVarFiles(fsys fs.FS, dir string) []string {
	var defaults, automatic []string
	entries, _ := fs.ReadDir(fsys, dir) // a folder that can't be read is Load's to report
	for _, entry := range entries {
		switch name := strings.TrimSuffix(entry.Name(), ".json"); {
		case entry.IsDir():
		case name == "terraform.tfvars":
			defaults = append(defaults, path.Join(dir, entry.Name()))
		case strings.HasSuffix(name, ".auto.tfvars"):
			automatic = append(automatic, path.Join(dir, entry.Name()))
		}
	}
	return slices.Concat(defaults, automatic)
}

// LockFile is the name of a root module's dependency lock file.
const LockFile = ".terraform.lock.hcl"

// Locked is an entry of a lock file.
type Locked struct {
	// Address is such as registry.opentofu.org/hashicorp/random.
	Address string
	Version string
}

// LockedProviders returns the entries of a lock file.
func LockedProviders(name string, content []byte) ([]Locked, error) {
	file, fault := parse(name, content)
	if fault != nil {
		return nil, syntaxError(name, content, fault)
	}
	locks, _, _ := file.Body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "provider", LabelNames: named}}})
	entries := make([]Locked, len(locks.Blocks))
	for i, b := range locks.Blocks {
		entries[i] = Locked{b.Labels[0], textOf(literal(arguments(b.Body)["version"]))}
	}
	return entries, nil
}
