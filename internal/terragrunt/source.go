package terragrunt

import (
	"io/fs"
	"net/url"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/lazy"
	"nyl/internal/terragrunt/evaluate"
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
	remoteAddress = lazy.Regexp(`^(\w+::|\w+://|[\w.-]+@[\w.-]+:|(github\.com|gitlab\.com|bitbucket\.org|[\w.-]+\.(amazonaws|googleapis)\.com)/)`)
	// rootFolder matches a // that names the package's own root.
	rootFolder = lazy.Regexp(`//[./]?(\?|$)`)
	webLogin   = lazy.Regexp(`(https?://)[^/]*@`)
	gitCommit  = lazy.Regexp(`^git::.*\?ref=[0-9a-fA-F]{40}$`)
)

func locateSource(u *unitReader, tracked fs.FS) (o origin) {
	setting := u.terraform().Settings["source"]
	written, lacksRef, known := sourceText(u, setting)
	if !known {
		return origin{}
	}
	o.refUnknown = lacksRef
	written = strings.TrimPrefix(written, "file://")
	switch {
	case written == "" && !hasConfigFiles(tracked, u.tree.Real(u.dir)):
		o.generated = true
	case strings.HasPrefix(written, "tfr://"):
		location, query, _ := strings.Cut(strings.TrimPrefix(written, "tfr://"), "?")
		parameters, _ := url.ParseQuery(query) // validation reports a missing version
		o.address, o.version = rootFolder().ReplaceAllString(strings.TrimPrefix(location, "/"), ""), parameters.Get("version")
	case remoteAddress().MatchString(written):
		if o.address = rootFolder().ReplaceAllString(written, "$1"); strings.HasPrefix(written, "gitlab.com/") {
			o.address = "git::https://" + o.address // the tools lack this short form
		}
	default:
		written, _, _ = strings.Cut(written, "?")
		if dir := u.tree.Real(u.tree.Resolve(u.dir, written)); fs.ValidPath(dir) && hasConfigFiles(tracked, dir) {
			o.dir = dir
		} else {
			u.report(evaluate.Faultf(setting.At, "the source %s is no module that Git has in this worktree", dir).
				WithHint("set source to the module's folder, or to its repository"))
		}
	}
	return o
}

// sourceText returns terraform.source without a password, and without a ref that comes from a variable which is not set.
func sourceText(u *unitReader, setting evaluate.Setting) (text string, lacksRef, known bool) {
	const gap = "\x00" // stands for a symbol
	var last *evaluate.Variable
	text, fault := u.evaluated.Text(setting)
	if template, ok := evaluate.SymbolOf(setting.Value).(*evaluate.Template); ok {
		for _, part := range template.Parts {
			if last, _ = evaluate.SymbolOf(part).(*evaluate.Variable); evaluate.SymbolOf(part) == nil {
				text += part.AsString()
			} else {
				text += gap
			}
		}
	} else if !u.check(fault) {
		return "", false, false
	}
	address := webLogin().ReplaceAllString(text, "$1")
	hasLogin := address != text
	address, lacksRef = strings.CutSuffix(strings.Replace(address, "?ref=v"+gap, "?ref="+gap, 1), "?ref="+gap)
	if strings.Contains(address, gap) || lacksRef && (last == nil || last.IsSet) {
		return "", false, u.check(fault)
	}
	if hasLogin {
		u.report(differs(setting.At, "the source's address has a login, which is left out").WithHint("give it to Git through a credential helper"))
	}
	if lacksRef {
		u.report(differs(setting.At, "the source's ref comes from %s, which is not set, so the unit has the default branch and may apply nothing", last.Name).
			WithHint("add ?ref= with the deployed version to source.module, run `nyl update source-locks`, and remove policy: observe"))
	}
	return address, lacksRef, true
}

func (o origin) field(tree *evaluate.Tree) digest.Value {
	field := func(name, text string) digest.Value { return digest.Object(nil).With(name, digest.String(text)) }
	switch {
	case o.generated:
		return field("inline", generatedModule)
	case o.dir != "":
		return field("path", tree.Display(o.dir))
	case o.version != "":
		return field("module", o.address).With("version", digest.String(o.version))
	case o.address != "":
		return field("module", o.address)
	}
	// The unit's own folder could hold a part of the module, whose plan would destroy the rest.
	return field("path", "UNKNOWN")
}
