package module

import (
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// folder is one module's files, merged but not evaluated.
type folder struct {
	files        []string
	backendType  string
	backend      *block
	encrypted    bool
	hasResources bool
	variables    blocks
	outputs      blocks
	calls        blocks
	remoteStates blocks
	providers    blocks
	requirements hcl.Attributes
	locals       hcl.Attributes
	// configured is the blocks whose arguments go to a provider.
	configured []*hcl.Block
	// implied is the providers that its resources and provider blocks name.
	implied []string
	uses
}

type block struct {
	arguments hcl.Attributes
	at        hcl.Range
}

// blocks holds the blocks of one type by name.
type blocks map[string]*block

// merge adds a block, or lays its arguments over an earlier one as an override file does.
func (b blocks) merge(name string, from *hcl.Block) {
	if b[name] == nil {
		b[name] = &block{arguments: hcl.Attributes{}, at: from.DefRange}
	}
	maps.Copy(b[name].arguments, arguments(from.Body))
}

// arguments passes over nested blocks, which JustAttributes complains of.
func arguments(body hcl.Body) hcl.Attributes {
	found, _ := body.JustAttributes()
	return found
}

var (
	named      = []string{"name"}
	fileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "terraform"},
		{Type: "locals"},
		{Type: "variable", LabelNames: named},
		{Type: "output", LabelNames: named},
		{Type: "module", LabelNames: named},
		{Type: "provider", LabelNames: named},
		{Type: "data", LabelNames: []string{"type", "name"}},
		{Type: "resource", LabelNames: []string{"type", "name"}},
		{Type: "ephemeral", LabelNames: []string{"type", "name"}},
		{Type: "action", LabelNames: []string{"type", "name"}},
	}}
	settingsSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "backend", LabelNames: named},
		{Type: "cloud"},
		{Type: "encryption"},
		{Type: "required_providers"},
	}}
)

func newFolder() *folder {
	return &folder{
		variables: blocks{}, outputs: blocks{}, calls: blocks{}, remoteStates: blocks{}, providers: blocks{},
		requirements: hcl.Attributes{}, locals: hcl.Attributes{},
	}
}

// add takes in one file. What breaks the schemas is left for the tool to judge.
func (f *folder) add(body hcl.Body) {
	f.scan(body)
	content, _, _ := body.PartialContent(fileSchema)
	for _, b := range content.Blocks {
		switch b.Type {
		case "terraform":
			f.addSettings(b.Body)
		case "locals":
			maps.Copy(f.locals, arguments(b.Body))
		case "variable":
			f.variables.merge(b.Labels[0], b)
		case "output":
			f.outputs.merge(b.Labels[0], b)
		case "module":
			f.calls.merge(b.Labels[0], b)
		case "provider":
			f.providers.merge(ProviderAddress(b.Labels[0], constants.text(arguments(b.Body)["alias"])), b)
			f.implied, f.configured = append(f.implied, b.Labels[0]), append(f.configured, b)
		case "ephemeral", "action":
			f.configured = append(f.configured, b)
		case "data", "resource":
			if b.Type == "data" && b.Labels[0] == "terraform_remote_state" {
				f.remoteStates.merge(b.Labels[1], b)
			}
			f.hasResources = f.hasResources || b.Type == "resource"
			provider, _, _ := strings.Cut(b.Labels[0], "_")
			f.implied, f.configured = append(f.implied, provider), append(f.configured, b)
		}
	}
}

// ProviderAddress is a key of Module.Providers.
func ProviderAddress(name, alias string) string {
	if alias == "" {
		return name
	}
	return name + "." + alias
}

func (f *folder) addSettings(body hcl.Body) {
	content, _, _ := body.PartialContent(settingsSchema)
	for _, b := range content.Blocks {
		switch b.Type {
		case "backend":
			// An override file replaces the backend whole.
			f.backendType, f.backend = b.Labels[0], &block{arguments: arguments(b.Body), at: b.DefRange}
		case "cloud":
			f.backendType, f.backend = BackendCloud, &block{at: b.DefRange}
		case "encryption":
			f.encrypted = true
		case "required_providers":
			maps.Copy(f.requirements, arguments(b.Body))
		}
	}
}

// uses is what a module's expressions draw on beside its variables.
type uses struct {
	functions []*hclsyntax.FunctionCallExpr
	workspace *hcl.Range
	lookups   []lookup
}

// lookup is table[key] or lookup(table, key), where the key may be the workspace.
type lookup struct {
	table hcl.Expression
	key   hcl.Traversal
}

func (u *uses) noteLookup(table, key hcl.Expression) {
	if reference, ok := key.(*hclsyntax.ScopeTraversalExpr); ok && len(reference.Traversal) == 2 {
		u.lookups = append(u.lookups, lookup{table, reference.Traversal})
	}
}

func isWorkspace(reference hcl.Traversal) bool {
	return step(reference, 1) == "workspace" && (reference.RootName() == "terraform" || reference.RootName() == "tofu")
}

func (u *uses) scan(body hcl.Body) {
	if native, ok := body.(*hclsyntax.Body); ok {
		_ = hclsyntax.VisitAll(native, u.visit)
		return
	}
	for _, argument := range arguments(body) {
		u.scanJSON(argument.Expr)
	}
}

// scanJSON finds the templates in a JSON document's strings.
func (u *uses) scanJSON(expr hcl.Expression) {
	pairs, _ := hcl.ExprMap(expr)
	for _, pair := range pairs {
		u.scanJSON(pair.Value)
	}
	items, _ := hcl.ExprList(expr)
	for _, item := range items {
		u.scanJSON(item)
	}
	if pairs != nil || items != nil {
		return
	}
	raw, _ := expr.Value(nil)
	at := expr.Range()
	if template, faults := hclsyntax.ParseTemplate([]byte(textOf(raw)), at.Filename, at.Start); !faults.HasErrors() {
		_ = hclsyntax.VisitAll(template, u.visit)
	}
}

func (u *uses) visit(node hclsyntax.Node) hcl.Diagnostics {
	switch node := node.(type) {
	case *hclsyntax.FunctionCallExpr:
		u.functions = append(u.functions, node)
		if node.Name == "lookup" && len(node.Args) > 1 {
			u.noteLookup(node.Args[0], node.Args[1])
		}
	case *hclsyntax.IndexExpr:
		u.noteLookup(node.Collection, node.Key)
	case *hclsyntax.ScopeTraversalExpr:
		if isWorkspace(node.Traversal) && u.workspace == nil {
			u.workspace = &node.SrcRange
		}
	}
	return nil
}

// step returns the name at one place of a reference such as local.region.
func step(reference hcl.Traversal, index int) string {
	if index >= len(reference) {
		return ""
	}
	switch part := reference[index].(type) {
	case hcl.TraverseAttr:
		return part.Name
	case hcl.TraverseIndex:
		return textOf(part.Key)
	}
	return ""
}
