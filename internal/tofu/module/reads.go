package module

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"nyl/internal/finding"
)

// Read is a use of a path that is known before a run.
type Read struct {
	// By is the name of the function or of the argument.
	By   string
	Kind ReadKind
	// Path is a file or a folder; for ReadSet, the folder in which Pattern is matched.
	Path    string
	Pattern string
	// Excludes is the block's own globs, below Path, of what it does not read.
	Excludes []string
	Position finding.Position
}

// ReadKind says how sure it is that a path is read.
type ReadKind int

const (
	// ReadFile is a function that reads one file, or asks whether it exists.
	ReadFile ReadKind = iota
	// ReadSet is fileset.
	ReadSet
	// ReadArgument is a path that a provider or a remote module is given.
	ReadArgument
	// ReadMention is a word of a command, its folder, or an image's build context. Any part of it may go unread.
	ReadMention
)

// IsCall reports whether a function does the reading.
func (r Read) IsCall() bool { return r.Kind == ReadFile || r.Kind == ReadSet }

func (r Read) String() string {
	if r.IsCall() {
		return r.By + "()"
	}
	return r.By
}

const localExec = "local-exec"

var fileFunctions = []string{
	"file", "filebase64", "filebase64sha256", "filebase64sha512", "fileexists", "filemd5",
	"fileset", "filesha1", "filesha256", "filesha512", "templatefile",
}

var (
	// pathArgument matches the arguments in which a bare name, such as "dist", is taken for a path.
	pathArgument = regexp.MustCompile(`(^|_)(source|path|dir|directory|folder|file|filename|chart)s?$`)
	// outputArgument matches those that name what a block writes.
	outputArgument = regexp.MustCompile(`^(output|artifacts?|destination)_(path|dir|directory|file|filename)$`)
	// unreadBlock matches the arguments and blocks that never make a provider read a file.
	unreadBlock = regexp.MustCompile(`^(excludes?|description|tags|labels|annotations|depends_on|lifecycle|for_each|count)$`)
	// remoteArgument matches those that mostly name a place elsewhere, such as an object's key. There a path counts only if it starts as one.
	remoteArgument = regexp.MustCompile(`(^|_)(key|prefix|destination)$`)
)

// pathFunctions is functions, and those that give the right file although they give other text than the tools.
var pathFunctions = func() map[string]function.Function {
	ofPath := func(change func(string) string) function.Function {
		return function.New(&function.Spec{
			Params: []function.Parameter{{Type: cty.String}},
			Type:   function.StaticReturnType(cty.String),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				return cty.StringVal(change(args[0].AsString())), nil
			},
		})
	}
	all := maps.Clone(functions)
	all["abspath"] = ofPath(func(name string) string { return name + "/." })
	all["pathexpand"] = ofPath(func(name string) string { return name })
	return all
}()

// readFinder gathers the paths that one instance of a module uses.
type readFinder struct {
	*walk
	paths *evaluator
}

func (w *walk) noteReads(f *folder, e *evaluator) {
	r := readFinder{w, &evaluator{roots: e.roots, definitions: e.definitions, locals: map[string]cty.Value{}, functions: pathFunctions}}
	// A body's arguments are visited in no fixed order.
	calls := slices.SortedFunc(slices.Values(f.functions), func(a, b *hclsyntax.FunctionCallExpr) int { return byPlace(a.NameRange, b.NameRange) })
	for _, call := range calls {
		if name := strings.TrimPrefix(call.Name, "core::"); slices.Contains(fileFunctions, name) && len(call.Args) > 0 {
			r.inCall(name, call)
		}
	}
	for _, b := range f.configured {
		r.inBlock(b)
	}
	// A local module's arguments are followed to where it uses them.
	for _, name := range slices.Sorted(maps.Keys(f.calls)) {
		if given := maps.Clone(f.calls[name].arguments); !isLocalSource(e.text(given["source"])) {
			delete(given, "source")
			r.inArguments(given)
		}
	}
}

func byPlace(a, b hcl.Range) int {
	return cmp.Or(strings.Compare(a.Filename, b.Filename), a.Start.Byte-b.Start.Byte)
}

func (r readFinder) inCall(name string, call *hclsyntax.FunctionCallExpr) {
	read := Read{By: name, Position: r.position(call.NameRange)}
	if name == "fileset" {
		read.Kind, read.Pattern = ReadSet, cmp.Or(textOf(r.paths.value(call.Args[len(call.Args)-1])), "**")
	}
	r.add(read, textOf(r.paths.value(call.Args[0])))
}

func (r readFinder) inBlock(b *hcl.Block) {
	given := arguments(b.Body)
	switch b.Type + " " + b.Labels[0] {
	case "resource local_file", "resource local_sensitive_file":
		r.addWrite(r.paths.text(given["filename"]))
		delete(given, "filename")
	case "data terraform_remote_state":
		return // RemoteStates has it
	case "data external":
		r.module.RunsCommands = true
	}
	r.inArguments(given)
	r.inNestedBlocks(b.Body)
}

// inNestedBlocks has nothing to do in JSON, where a nested block reads as an argument.
func (r readFinder) inNestedBlocks(body hcl.Body) {
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, nested := range native.Blocks {
			r.module.RunsCommands = r.module.RunsCommands || slices.Contains(nested.Labels, localExec)
			if !unreadBlock.MatchString(nested.Type) {
				r.inArguments(arguments(nested.Body))
				r.inNestedBlocks(nested.Body)
			}
		}
	}
}

func (r readFinder) inArguments(given hcl.Attributes) {
	var excludes []string
	eachText("", r.paths.argument(given["excludes"]), func(_, glob string) { excludes = append(excludes, glob) })
	for _, name := range slices.Sorted(maps.Keys(given)) {
		r.inExpression(name, given[name].Expr, excludes)
	}
}

// inExpression takes a list or a map apart first, so that one part that can't be worked out hides no other.
func (r readFinder) inExpression(name string, expr hcl.Expression, excludes []string) {
	if unreadBlock.MatchString(name) {
		return
	}
	r.module.RunsCommands = r.module.RunsCommands || name == localExec
	pairs, _ := hcl.ExprMap(expr)
	for _, pair := range pairs {
		r.inExpression(textOf(constants.value(pair.Key)), pair.Value, excludes)
	}
	items, _ := hcl.ExprList(expr)
	for _, item := range items {
		r.inExpression(name, item, excludes)
	}
	if pairs != nil || items != nil {
		return
	}
	fromPath := slices.ContainsFunc(expr.Variables(), func(reference hcl.Traversal) bool { return reference.RootName() == "path" })
	eachText(name, r.paths.value(expr), func(name, text string) {
		r.inText(Read{By: name, Kind: ReadArgument, Excludes: excludes, Position: r.position(expr.Range())}, text, fromPath)
	})
}

func (r readFinder) inText(read Read, text string, fromPath bool) {
	switch explicit := fromPath || strings.HasPrefix(text, "./") || strings.HasPrefix(text, "../"); {
	case outputArgument.MatchString(read.By):
		r.addWrite(text)
	case read.By == "working_dir" || read.By == "context":
		read.Kind = ReadMention
		r.add(read, text)
	case read.By == "command" || read.By == "commands":
		read.Kind = ReadMention
		for _, word := range strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(" \t\n\"'`;&|<>()=", c) }) {
			if strings.Contains(word, "/") {
				r.add(read, word)
			}
		}
	case strings.Contains(text, "\n") || remoteArgument.MatchString(read.By) && !explicit:
	case explicit || strings.Contains(text, "/") || pathArgument.MatchString(read.By):
		r.add(read, text)
	}
}

// eachText visits the known strings of a value, each with the nearest name above it.
func eachText(name string, value cty.Value, visit func(name, text string)) {
	switch {
	case !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		visit(name, value.AsString())
	case value.CanIterateElements():
		for key, element := range value.Elements() {
			if value.Type().IsObjectType() || value.Type().IsMapType() {
				name = key.AsString()
			}
			eachText(name, element, visit)
		}
	}
}

// inTree passes over a path that is unknown or outside the tree: no glob could cover it.
func (r readFinder) inTree(written string) (string, bool) {
	name := path.Join(r.module.Dir, written)
	return name, written != "" && !path.IsAbs(written) && !strings.HasPrefix(written, "~") && !strings.HasPrefix(name+"/", "../")
}

func (r readFinder) add(read Read, written string) {
	var ok bool
	read.Path, ok = r.inTree(written)
	if key := strings.Join([]string{read.Position.String(), read.By, read.Path, read.Pattern}, "\x00"); ok && !r.seenReads[key] {
		r.seenReads[key] = true
		r.module.Reads = append(r.module.Reads, read)
	}
}

func (r readFinder) addWrite(written string) {
	if name, ok := r.inTree(written); ok && !strings.HasPrefix(r.module.Dir+"/", name+"/") && name != "." {
		r.module.Writes = append(r.module.Writes, name)
	}
}
