package module

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
)

// Read is a use of a path that is known, or partly known, before a run.
type Read struct {
	// By is the name of the function or of the argument.
	By   string
	Kind ReadKind
	// Path is a file or a folder; for ReadSet, the folder in which Pattern is matched.
	Path    string
	Pattern string
	// Excludes is the block's own globs, below Path, of what it does not read.
	Excludes []string
	// Doubtful says that Path may not be read: an argument's text may mean something else, and
	// of a fileset's folder only the start may be known. Pattern then covers all that could follow.
	Doubtful bool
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
	pathArgument = lazy.Regexp(`(^|_)(source|path|dir|directory|folder|file|filename|chart)s?$`)
	// localArgument matches those of them that mean a place on this machine, whichever the provider.
	localArgument = lazy.Regexp(`^((source|local|content|input)_(path|dir|directory|folder|file)s?|filename)$`)
	// outputArgument matches those that name what a block writes.
	outputArgument = lazy.Regexp(`^(output|artifacts?|destination)_(path|dir|directory|file|filename)$`)
	// unreadBlock matches the arguments and blocks that never make a provider read a file.
	unreadBlock = lazy.Regexp(`^(excludes?|description|tags|labels|annotations|depends_on|lifecycle|for_each|count)$`)
	// remoteArgument matches those that mostly name a place elsewhere, such as an object's key. There a path counts only if it starts as one.
	remoteArgument = lazy.Regexp(`(^|_)(key|prefix|destination)$`)
)

// readFinder gathers the paths that a root module and its local modules use. It follows the module
// calls by itself, since it tells their instances apart and knows more functions than the walk.
type readFinder struct {
	*walk
	functions  pathFunctions
	passesLeft *int
	// instances holds the modules that were visited, each with its arguments.
	instances map[string]bool
}

// noteReads takes in all modules when it is given the root.
func (w *walk) noteReads(f *folder, e *evaluator) {
	if f == w.read(w.module.Dir).folder {
		r := readFinder{w, newPathFunctions(w.module.Dir), new(mostPasses), map[string]bool{}}
		r.inModule([]string{w.module.Dir}, e)
	}
}

// inModule takes in one instance of the last module of a chain of calls.
func (r readFinder) inModule(chain []string, e *evaluator) {
	f := r.read(chain[len(chain)-1]).folder
	r.functions.admit(f.functions)
	roots, paths := maps.Clone(e.roots), e.roots["path"].AsValueMap()
	paths["cwd"] = cty.StringVal(path.Join(treeRoot, r.module.Dir))
	roots["path"] = cty.ObjectVal(paths)
	outside := noLoops(&evaluator{roots: roots, definitions: f.locals, locals: map[string]cty.Value{}, functions: r.functions}, r.passesLeft)

	r.inCalls(f, outside)
	for _, b := range f.configured {
		r.inBlock(b, outside)
	}
	for _, name := range slices.Sorted(maps.Keys(f.calls)) {
		given := maps.Clone(f.calls[name].arguments)
		source, around := e.text(given["source"]), outside.inBlock(given)
		delete(given, "source")
		if isLocalSource(source) {
			r.inLocalModule(chain, source, given, around)
		} else {
			r.inArguments(given, around)
		}
	}
}

// inLocalModule follows a call's arguments to where the module uses them.
func (r readFinder) inLocalModule(chain []string, source string, given hcl.Attributes, around loops) {
	dir, _, err := r.locate(path.Join(chain[len(chain)-1], withSlashes(source)))
	if err != nil || slices.Contains(chain, dir) {
		return // the walk reports it
	}
	f := r.read(dir).folder
	maps.DeleteFunc(given, func(name string, _ *hcl.Attribute) bool { return f.variables[name] == nil })
	var exprs []hcl.Expression
	for _, argument := range given {
		exprs = append(exprs, argument.Expr)
	}
	for _, e := range around.passesOf(exprs...) {
		values := map[string]cty.Value{}
		for name, argument := range given {
			values[name] = e.argument(argument)
		}
		if instance := dir + "\x00" + cty.ObjectVal(values).GoString(); !r.instances[instance] {
			r.instances[instance] = true
			r.inModule(append(slices.Clip(chain), dir), r.evaluatorFor(dir, f, values))
		}
	}
}

func byPlace(a, b hcl.Range) int {
	return cmp.Or(strings.Compare(a.Filename, b.Filename), a.Start.Byte-b.Start.Byte)
}

// fileCalls returns the calls of file functions in their order in the files, since a body's arguments are visited in none.
func fileCalls(all []*hclsyntax.FunctionCallExpr) []*hclsyntax.FunctionCallExpr {
	calls := slices.DeleteFunc(slices.Clone(all), func(call *hclsyntax.FunctionCallExpr) bool {
		return !slices.Contains(fileFunctions, functionName(call)) || len(call.Args) == 0
	})
	slices.SortFunc(calls, func(a, b *hclsyntax.FunctionCallExpr) int { return byPlace(a.NameRange, b.NameRange) })
	return calls
}

func (r readFinder) inCalls(f *folder, outside loops) {
	calls := fileCalls(f.functions)
	if len(calls) == 0 {
		return
	}
	loopsOf := loopsOfCalls(f, outside)
	for _, call := range calls {
		around, ok := loopsOf[call.NameRange]
		if !ok {
			around = outside
		}
		read := Read{By: functionName(call), Position: r.position(call.NameRange)}
		for _, e := range around.passesOf(call) {
			if read.By == "fileset" {
				r.inFileset(read, call, e)
			} else {
				r.add(read, textOf(e.value(call.Args[0])))
			}
		}
	}
}

// inFileset judges by what is known of a folder that can't be worked out, because
// a fileset that finds nothing is no error to the tool, as a missing file is.
func (r readFinder) inFileset(read Read, call *hclsyntax.FunctionCallExpr, e *evaluator) {
	read.Kind, read.Doubtful = ReadSet, !e.value(call.Args[0]).IsKnown()
	for _, pattern := range guesses(e, call.Args[len(call.Args)-1]) {
		if start, _, hasGap := strings.Cut(pattern, gap); hasGap {
			folders, _ := path.Split(start)
			pattern = folders + "**"
		}
		for _, written := range guesses(e, call.Args[0]) {
			read.Pattern = cmp.Or(pattern, "**")
			switch start, _, hasGap := strings.Cut(written, gap); {
			case !hasGap:
			case path.Clean(start) == "." && !strings.HasSuffix(start, "/"):
				written, read.Pattern = ".", path.Join("**", read.Pattern)
			default:
				folder, name := path.Split(start)
				written, read.Pattern = cmp.Or(folder, "."), path.Join(driver.QuoteGlob(name)+"*", "**", read.Pattern)
			}
			r.add(read, written)
		}
	}
}

func (r readFinder) inBlock(b *hcl.Block, outside loops) {
	given := arguments(b.Body)
	around := outside.inBlock(given)
	switch b.Type + " " + b.Labels[0] {
	case "resource local_file", "resource local_sensitive_file":
		for _, e := range around.passes {
			r.addWrite(e.text(given["filename"]))
		}
		delete(given, "filename")
	case "data terraform_remote_state":
		return // RemoteStates has it
	case "data external":
		r.module.RunsCommands = true
	}
	r.inArguments(given, around)
	r.inNestedBlocks(b.Body, around)
}

// inNestedBlocks has nothing to do in JSON, where a nested block reads as an argument.
func (r readFinder) inNestedBlocks(body hcl.Body, around loops) {
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, nested := range native.Blocks {
			r.module.RunsCommands = r.module.RunsCommands || slices.Contains(nested.Labels, localExec)
			if !unreadBlock().MatchString(nested.Type) {
				inner := around.inNested(nested)
				r.inArguments(arguments(nested.Body), inner)
				r.inNestedBlocks(nested.Body, inner)
			}
		}
	}
}

func (r readFinder) inArguments(given hcl.Attributes, around loops) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		exprs := []hcl.Expression{given[name].Expr}
		if given["excludes"] != nil {
			exprs = append(exprs, given["excludes"].Expr)
		}
		for _, e := range around.passesOf(exprs...) {
			var excludes []string
			eachText("", e.argument(given["excludes"]), func(_, glob string) { excludes = append(excludes, glob) })
			r.inExpression(name, given[name].Expr, e, excludes)
		}
	}
}

// inExpression takes a list or a map apart first, so that one part that can't be worked out hides no other.
func (r readFinder) inExpression(name string, expr hcl.Expression, e *evaluator, excludes []string) {
	if unreadBlock().MatchString(name) {
		return
	}
	r.module.RunsCommands = r.module.RunsCommands || name == localExec
	pairs, _ := hcl.ExprMap(expr)
	for _, pair := range pairs {
		r.inExpression(textOf(constants.value(pair.Key)), pair.Value, e, excludes)
	}
	items, _ := hcl.ExprList(expr)
	for _, item := range items {
		r.inExpression(name, item, e, excludes)
	}
	if pairs != nil || items != nil {
		return
	}
	fromPath := slices.ContainsFunc(expr.Variables(), func(reference hcl.Traversal) bool { return reference.RootName() == "path" })
	eachText(name, e.value(expr), func(name, text string) {
		r.inText(Read{By: name, Kind: ReadArgument, Excludes: excludes, Position: r.position(expr.Range())}, text, fromPath)
	})
}

func (r readFinder) inText(read Read, text string, fromPath bool) {
	switch explicit := fromPath || strings.HasPrefix(text, "./") || strings.HasPrefix(text, "../") || strings.HasPrefix(text, treeRoot); {
	case outputArgument().MatchString(read.By):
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
	case strings.Contains(text, "\n") || remoteArgument().MatchString(read.By) && !explicit:
	case explicit || strings.Contains(text, "/") || pathArgument().MatchString(read.By):
		read.Doubtful = !explicit && !localArgument().MatchString(read.By)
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
	if fromRoot, ok := strings.CutPrefix(written+"/", treeRoot+"/"); ok {
		name = path.Join(".", fromRoot)
	} else if written == "" || path.IsAbs(written) || strings.HasPrefix(written, "~") {
		return "", false
	}
	return name, !strings.HasPrefix(name+"/", "../") && !strings.Contains(name, "\x00")
}

func (r readFinder) add(read Read, written string) {
	var ok bool
	read.Path, ok = r.inTree(written)
	if key := strings.Join([]string{read.Position.String(), read.By, read.Path, read.Pattern, strconv.FormatBool(read.Doubtful)}, "\x00"); ok && !r.seenReads[key] {
		r.seenReads[key] = true
		r.module.Reads = append(r.module.Reads, read)
	}
}

func (r readFinder) addWrite(written string) {
	if name, ok := r.inTree(written); ok && !strings.HasPrefix(r.module.Dir+"/", name+"/") && name != "." {
		r.module.Writes = append(r.module.Writes, name)
	}
}
