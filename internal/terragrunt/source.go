package terragrunt

import (
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// origin is where a unit's module is. The zero origin is one that could not be worked out.
type origin struct {
	// dir is a folder of the worktree.
	dir string
	// address and version are a source.module.
	address, version string
	// refUnknown says that the address lacks the ref which Terragrunt is given.
	refUnknown bool
	// generated says that the module has nothing but generated files.
	generated bool
}

// generatedModule is the inline source of a module whose files are all extra ones.
const generatedModule = "# All files of this module are under extraFiles.\n"

var (
	remoteAddress = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\w+::|\w+://|[\w.-]+@[\w.-]+:|(github\.com|gitlab\.com|bitbucket\.org|[\w.-]+\.(amazonaws|googleapis)\.com)/)`)
	})
	// rootFolder matches a // that names the package's own root.
	rootFolder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`//[./]?(\?|$)`) })
	webLogin   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(https?://)[^/]*@`) })
	gitCommit  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^git::.*\?ref=[0-9a-fA-F]{40}$`) })
)

func (t *translation) locateSource() {
	setting := t.terraform().Settings["source"]
	written, known := t.sourceText(setting)
	if !known {
		return
	}
	written = strings.TrimPrefix(written, "file://")
	switch {
	case written == "" && !hasConfigFiles(t.repository.Files.FS, t.tree.Real(t.dir)):
		t.origin.generated = true
	case strings.HasPrefix(written, "tfr://"):
		location, query, _ := strings.Cut(strings.TrimPrefix(written, "tfr://"), "?")
		parameters, _ := url.ParseQuery(query) // validation reports a missing version
		t.origin.address, t.origin.version = rootFolder().ReplaceAllString(strings.TrimPrefix(location, "/"), ""), parameters.Get("version")
	case remoteAddress().MatchString(written):
		if t.origin.address = rootFolder().ReplaceAllString(written, "$1"); strings.HasPrefix(written, "gitlab.com/") {
			t.origin.address = "git::https://" + t.origin.address // the tools lack this short form
		}
	default:
		written, _, _ = strings.Cut(written, "?")
		if dir := t.tree.Real(t.tree.Resolve(t.dir, written)); fs.ValidPath(dir) && hasConfigFiles(t.repository.Files.FS, dir) {
			t.origin.dir = dir
		} else {
			t.report(evaluate.Faultf(setting.At, "the source %s is no module that Git has in this worktree", dir).
				WithHint("set source to the module's folder, or to its repository"))
		}
	}
}

// sourceText returns terraform.source without a password, and without a ref that comes from a variable which is not set.
func (t *translation) sourceText(setting evaluate.Setting) (text string, known bool) {
	const gap = "\x00" // stands for a symbol
	var last *evaluate.Variable
	text, fault := t.evaluated.Text(setting)
	if template, ok := evaluate.SymbolOf(setting.Value).(*evaluate.Template); ok {
		for _, part := range template.Parts {
			if last, _ = evaluate.SymbolOf(part).(*evaluate.Variable); evaluate.SymbolOf(part) == nil {
				text += part.AsString()
			} else {
				text += gap
			}
		}
	} else if !t.check(fault) {
		return "", false
	}
	address := webLogin().ReplaceAllString(text, "$1")
	hasLogin := address != text
	address, lacksRef := strings.CutSuffix(strings.Replace(address, "?ref=v"+gap, "?ref="+gap, 1), "?ref="+gap)
	if strings.Contains(address, gap) || lacksRef && (last == nil || last.IsSet) {
		return "", t.check(fault)
	}
	if hasLogin {
		t.report(differs(setting.At, "the source's address has a login, which is left out").WithHint("give it to Git through a credential helper"))
	}
	if t.origin.refUnknown = lacksRef; lacksRef {
		t.report(differs(setting.At, "the source's ref comes from %s, which is not set, so the unit has the default branch and may apply nothing", last.Name).
			WithHint("add ?ref= with the deployed version to source.module, run `nyl update source-locks`, and remove policy: observe"))
	}
	return address, true
}

// knowsModule reports whether all of the root module has been read.
func (t *translation) knowsModule() bool {
	return t.module != nil && (t.origin.dir != "" || t.origin.generated)
}

func (t *translation) loadModule() {
	spec := config.Spec{
		Source: config.Source{Inline: generatedModule}, ExtraFiles: slices.Clone(t.extras), VarFiles: t.arguments.varFiles,
		Variables: digest.Object(t.variables), Workspace: config.DefaultWorkspace,
	}
	if t.origin.dir != "" {
		spec.Source = config.Source{Path: t.shown(t.origin.dir)}
	} else if i := t.extraAt(inlineFile); i >= 0 {
		spec.ExtraFiles[i].Destination = generatedMain
	}
	loaded, faults := t.tool.Assemble(spec, t.repository.Files)
	if t.module = loaded; loaded == nil {
		for _, fault := range faults {
			t.report(fault)
		}
	}
}

// inlineFile is where nyl puts an inline source, so a generated file of that name becomes generatedMain.
const (
	inlineFile    = "main.tf"
	generatedMain = "main_generated.tf"
)

func (t *translation) sourceField() digest.Value {
	field := func(name, text string) digest.Value { return digest.Object(nil).With(name, digest.String(text)) }
	switch o := t.origin; {
	case o.generated:
		return field("inline", generatedModule)
	case o.dir != "":
		return field("path", t.shown(o.dir))
	case o.version != "":
		return field("module", o.address).With("version", digest.String(o.version))
	case o.address != "":
		return field("module", o.address)
	}
	// The unit's own folder could hold a part of the module, whose plan would destroy the rest.
	return field("path", "UNKNOWN")
}

// fileGlobs returns the unit's files, or nil if the default serves.
func (t *translation) fileGlobs() []string {
	if gitCommit().MatchString(t.origin.address) {
		return []string{"**"} // the module may call any other of its repository
	}
	if t.origin.dir == "" || t.module == nil {
		return nil
	}
	covered := []string{t.origin.dir}
	add := func(name string) {
		_, absent := fs.Stat(t.repository.Files.FS, name)
		if absent == nil && !slices.ContainsFunc(covered, func(dir string) bool { return isWithin(name, dir) }) {
			covered = append(covered, name)
		}
	}
	for _, call := range t.module.Calls {
		for _, name := range append(slices.Clone(call.Links), call.Dir) {
			add(name)
		}
	}
	for _, read := range t.module.Reads {
		if read.Kind != module.ReadMention || !t.tree.IsDir(read.Path) {
			add(read.Path)
		}
	}
	if len(covered) == 1 {
		return nil
	}
	globs := make([]string, len(covered))
	for i, name := range covered {
		if globs[i] = driver.QuoteGlob(t.shown(name)); t.tree.IsDir(name) {
			globs[i] = path.Join(globs[i], "**")
		}
	}
	return globs
}
