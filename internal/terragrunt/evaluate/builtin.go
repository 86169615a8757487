package evaluate

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
	"nyl/internal/expression"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// builtin is a call, with known arguments, of a function that looks at files, folders or the environment.
type builtin struct {
	scope
	node *hclsyntax.FunctionCallExpr
	args []cty.Value
}

// fixedList returns the result of a function that always gives one list, or nil.
func fixedList(name string) []string {
	switch name {
	case "get_terraform_commands_that_need_vars":
		return []string{"apply", "console", "destroy", "import", "plan", "push", "refresh"}
	case "get_terraform_commands_that_need_locking":
		return []string{"apply", "destroy", "import", "plan", "refresh", "taint", "untaint"}
	case "get_terraform_commands_that_need_input":
		return []string{"apply", "import", "init", "plan", "refresh"}
	case "get_terraform_commands_that_need_parallelism":
		return []string{"apply", "plan", "destroy"}
	case "get_default_retryable_errors":
		// These stand for Terragrunt's own list, which is about the same passing faults.
		return []string{"(?i)timeout", "(?i)connection (reset|closed)", "429 Too Many Requests"}
	}
	return nil
}

func (b builtin) text(i int) string {
	if i >= len(b.args) {
		b.fail(b.node, "the function %s needs more arguments", b.node.Name)
	}
	return b.convert(b.node, b.args[i], cty.String).AsString()
}

func (b builtin) call() (cty.Value, bool) {
	name := b.node.Name
	if text, ok := b.folder(); ok {
		return cty.StringVal(text), true
	}
	if list := fixedList(name); list != nil {
		return stringList(list), true
	}
	if command := accountCommand(name); command != nil {
		b.file.unit.AsksAccount = true
		return b.run(&Printed{Dir: ".", Command: command}, false), true
	}
	switch name {
	case "get_env":
		return b.variable(), true
	case "pathexpand":
		return b.expandHome(), true
	case "get_platform":
		return cty.StringVal(runtime.GOOS), true
	case "get_terraform_command":
		return cty.StringVal("apply"), true
	case "get_terragrunt_source_cli_flag":
		return cty.StringVal(""), true
	case "mark_as_read":
		return cty.StringVal(b.text(0)), true
	case "run_cmd":
		return b.runCommand(), true
	case "find_in_parent_folders":
		return b.findInParents(), true
	case "read_terragrunt_config":
		return b.readConfig(), true
	case "sops_decrypt_file":
		file := b.file.unit.tree.Resolve(b.file.config.dir, b.text(0))
		if fs.ValidPath(file) && !b.file.unit.tree.Exists(file) {
			b.fail(b.node, "the sops file %s does not exist", file)
		}
		return wrap(&Encrypted{File: b.file.unit.tree.Real(file), At: b.at(b.node)}), true
	case "fileexists", "fileset":
		return b.look(), true
	case "file", "filebase64", "filemd5", "filesha1", "filesha256", "filesha512", "filebase64sha256", "templatefile", "read_tfvars_file":
		return b.readFile(), true
	}
	return cty.NilVal, false
}

func stringList(texts []string) cty.Value {
	items := make([]cty.Value, len(texts))
	for i, text := range texts {
		items[i] = cty.StringVal(text)
	}
	return cty.TupleVal(items)
}

func relative(from, to string) string {
	result, _ := filepath.Rel("/"+from, "/"+to) // both are absolute
	return result
}

func (b builtin) folder() (string, bool) {
	tree, dir := b.file.unit.tree, b.file.config.dir
	switch b.node.Name {
	case "get_terragrunt_dir":
		return path.Join(tree.Root, dir), true
	case "get_original_terragrunt_dir":
		return path.Join(tree.Root, b.file.unit.dir), true
	case "get_parent_terragrunt_dir":
		return path.Join(tree.Root, b.includeDir()), true
	case "get_repo_root":
		return tree.Root, true
	case "get_path_from_repo_root":
		return dir, true
	case "get_path_to_repo_root":
		return relative(dir, "."), true
	case "path_relative_to_include":
		return relative(b.includeDir(), dir), true
	case "path_relative_from_include":
		return relative(dir, b.includeDir()), true
	case "abspath":
		if !path.IsAbs(b.text(0)) {
			b.file.unit.note(b.at(b.node), "abspath starts at the folder that Terragrunt is run in, which is taken to be the unit's")
		}
		return path.Join(tree.Root, tree.Resolve(b.file.unit.dir, b.text(0))), true
	}
	return "", false
}

// includeDir returns the folder of the included file that a path function means.
func (b builtin) includeDir() string {
	c := b.file.config
	if b.file != c.main {
		return path.Dir(b.file.path)
	}
	switch len(c.includes) {
	case 0:
		return c.dir
	case 1:
		return path.Dir(c.includes[0].file.path)
	}
	i := slices.IndexFunc(c.includes, func(included include) bool { return included.name == b.text(0) })
	if i < 0 {
		b.fail(b.node, "there is no include called %q", b.text(0))
	}
	return path.Dir(c.includes[i].file.path)
}

func (b builtin) findInParents() cty.Value {
	tree, name := b.file.unit.tree, UnitFile
	if len(b.args) > 0 && b.text(0) != "" {
		name = b.text(0)
	}
	for dir := b.file.config.dir; dir != "."; {
		dir = path.Dir(dir)
		if found := path.Join(dir, name); tree.Exists(found) {
			return cty.StringVal(path.Join(tree.Root, found))
		}
	}
	if len(b.args) < 2 {
		b.fail(b.node, "no folder of the worktree above this one has %s", name)
	}
	return b.args[1]
}

func (b builtin) variable() cty.Value {
	v := &Variable{Name: b.text(0), Value: cty.NullVal(cty.String), HasDefault: len(b.args) > 1, At: b.at(b.node)}
	if v.HasDefault {
		v.Default = b.text(1)
	}
	var text string
	text, v.IsSet = b.file.unit.host.LookupEnv(v.Name)
	v.Secret = isSecretVariable(v.Name) || variableMayBeSecret(v.Name, text) || config.HasSecretForm(v.Default)
	switch {
	case v.Secret:
	case v.IsSet:
		v.Value = cty.StringVal(text)
	case v.HasDefault:
		v.Value = cty.StringVal(v.Default)
	}
	return wrap(v)
}

// expandHome is pathexpand.
func (b builtin) expandHome() cty.Value {
	rest, inHome := strings.CutPrefix(b.text(0), "~")
	if home, _ := b.file.unit.host.LookupEnv("HOME"); inHome {
		b.file.unit.note(b.at(b.node), "the result of pathexpand is fixed at this user's home folder")
		return cty.StringVal(path.Join(home, rest))
	}
	return cty.StringVal(rest)
}

func (b builtin) readConfig() cty.Value {
	u := b.file.unit
	name := u.tree.Resolve(b.file.config.dir, b.text(0))
	if u.tree.IsDir(name) {
		name = path.Join(name, UnitFile)
	}
	if fs.ValidPath(name) && !u.tree.Exists(name) {
		if len(b.args) < 2 {
			b.fail(b.node, "the file %s does not exist", name)
		}
		return b.args[1]
	}
	return u.read.get(name, b.at(b.node), func() cty.Value {
		c, fault := u.open(name, b.at(b.node))
		if fault != nil {
			return wrap(&Unknown{Reason: *fault})
		}
		return c.main.export(c.merged(""))
	})
}

// target returns the path that a call's first argument names. Terraform's functions start at the file that calls them.
func (b builtin) target() string {
	if b.node.Name == "read_tfvars_file" {
		return b.file.unit.tree.Resolve(b.file.config.dir, b.text(0))
	}
	return b.file.unit.tree.Resolve(path.Dir(b.file.path), b.text(0))
}

func (b builtin) look() cty.Value {
	tree, name := b.file.unit.tree, b.target()
	if !fs.ValidPath(name) {
		return b.unknown(b.node, "%s looks outside the worktree", b.node.Name)
	}
	if b.node.Name == "fileexists" {
		return cty.BoolVal(tree.Exists(name))
	}
	folder, _ := fs.Sub(tree.Disk, tree.Real(name)) // the path is valid
	pattern := path.Clean(b.text(1))
	matches, err := doublestar.Glob(folder, pattern, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	if err != nil || strings.HasPrefix(pattern, "..") {
		return b.unknown(b.node, "the pattern of fileset is malformed, or leaves its folder")
	}
	if len(matches) == 0 {
		return cty.SetValEmpty(cty.String)
	}
	return cty.SetVal(stringList(matches).AsValueSlice())
}

func (b builtin) readFile() cty.Value {
	u, name := b.file.unit, b.target()
	content, err := u.tree.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		b.fail(b.node, "the file %s does not exist", name)
	} else if err != nil {
		return b.unknown(b.node, "the file %s is not read: %v", name, err)
	}
	switch b.node.Name {
	case "file":
		u.files[string(content)] = u.tree.Real(name)
		return cty.StringVal(string(content))
	case "templatefile":
		return b.template(name, content)
	case "read_tfvars_file":
		values, err := module.ReadVarFile(name, content)
		if err != nil {
			b.fail(b.node, "the file %s does not parse", name)
		}
		return cty.StringVal(digest.Object(values).String())
	}
	return cty.StringVal(expression.Encodings[strings.TrimPrefix(b.node.Name, "file")](content))
}

func (b builtin) template(name string, content []byte) cty.Value {
	template, faults := hclsyntax.ParseTemplate(content, name, hcl.InitialPos)
	if faults.HasErrors() || len(b.args) != 2 || !IsMap(b.args[1]) {
		b.fail(b.node, "the template %s does not parse, or is given no map", name)
	}
	return b.file.unit.templates.during(name, b.at(b.node), func() cty.Value {
		return scope{file: b.file, bound: b.args[1].AsValueMap()}.value(template)
	})
}
