package module

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/expression"
	"nyl/internal/finding"
)

// declare fills in what only the root module can say.
func (w *walk) declare(f *folder, e *evaluator) {
	m := w.module
	m.Encrypted, m.HasResources = f.encrypted, f.hasResources || len(f.calls) > 0
	m.WorkspaceKeys = f.workspaceKeys(e)
	m.Variables, m.Outputs = map[string]Variable{}, map[string]Output{}
	m.Providers, m.Requirements = map[string]finding.Position{}, map[string]Requirement{}
	if f.backend != nil {
		m.Backend = w.backend(f, e)
	}
	for name, b := range f.variables {
		fallback, _ := expression.FromCty(literal(b.arguments["default"]))
		m.Variables[name] = Variable{
			Type:      typeWord(b.arguments["type"]),
			Sensitive: constants.isTrue(b.arguments["sensitive"]),
			Ephemeral: constants.isTrue(b.arguments["ephemeral"]),
			Const:     constants.isTrue(b.arguments["const"]),
			Required:  b.arguments["default"] == nil,
			Default:   fallback,
			Position:  w.position(b.at),
		}
	}
	for name, b := range f.outputs {
		m.Outputs[name] = w.output(b, e)
	}
	for address, b := range f.providers {
		m.Providers[address] = w.position(b.at)
	}
	for name, entry := range f.requirements {
		m.Requirements[name] = w.requirement(entry)
	}
}

func (f *folder) workspaceKeys(e *evaluator) (keys []string) {
	if f.workspace == nil {
		return nil
	}
	for _, l := range f.lookups {
		key := l.key
		if local := f.locals[step(key, 1)]; key.RootName() == "local" && local != nil {
			key, _ = hcl.AbsTraversalForExpr(local.Expr)
		}
		if !isWorkspace(key) {
			continue
		}
		if table := e.value(l.table); table.IsKnown() && !table.IsNull() && (table.Type().IsObjectType() || table.Type().IsMapType()) {
			for name := range table.Elements() {
				keys = append(keys, name.AsString())
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (w *walk) backend(f *folder, e *evaluator) *Backend {
	backend := &Backend{Type: f.backendType, Settings: map[string]Setting{}, Position: w.position(f.backend.at)}
	for name, argument := range f.backend.arguments {
		value := literal(argument)
		if w.openTofu {
			value = e.argument(argument)
		}
		setting := Setting{Position: w.position(argument.Range)}
		setting.Value, setting.Known = expression.FromCty(value)
		backend.Settings[name] = setting
	}
	return backend
}

func (w *walk) output(b *block, e *evaluator) Output {
	output := Output{
		Sensitive:   constants.isTrue(b.arguments["sensitive"]),
		Description: textOf(literal(b.arguments["description"])),
		Position:    w.position(b.at),
	}
	value := e.argument(b.arguments["value"])
	switch t := value.Type(); {
	case t == cty.String:
		output.Type = driver.OutputString
	case t == cty.Number:
		output.Type = driver.OutputNumber
	case t == cty.Bool:
		output.Type = driver.OutputBoolean
	case t.IsObjectType() || t.IsMapType():
		output.Type = driver.OutputObject
	case t.IsTupleType() || t.IsListType() || t.IsSetType():
		output.Type = driver.OutputArray
	default:
		if isResourceID(b.arguments["value"]) {
			output.Type = driver.OutputString
		}
		return output
	}
	output.Nullable = !value.Range().DefinitelyNotNull()
	return output
}

// isResourceID recognises TYPE.NAME.id and TYPE.NAME.arn, which providers give as text.
func isResourceID(value *hcl.Attribute) bool {
	if value == nil {
		return false
	}
	reference, faults := hcl.AbsTraversalForExpr(value.Expr)
	return !faults.HasErrors() && len(reference) == 3 && strings.Contains(reference.RootName(), "_") &&
		(step(reference, 2) == "id" || step(reference, 2) == "arn")
}

// requirement reads an entry piece by piece, since configuration_aliases holds references.
func (w *walk) requirement(entry *hcl.Attribute) Requirement {
	requirement := Requirement{Version: textOf(literal(entry)), Position: w.position(entry.Range)}
	pairs, _ := hcl.ExprMap(entry.Expr)
	for _, pair := range pairs {
		switch textOf(constants.value(pair.Key)) {
		case "source":
			requirement.Source = textOf(constants.value(pair.Value))
		case "version":
			requirement.Version = textOf(constants.value(pair.Value))
		}
	}
	return requirement
}

// noteUses takes in what any module, root or local, draws on.
func (w *walk) noteUses(f *folder, e *evaluator) {
	m := w.module
	if f.workspace != nil && m.WorkspaceUse == nil {
		m.WorkspaceUse = new(w.position(*f.workspace))
	}
	for _, entry := range f.requirements {
		m.ProviderSources = append(m.ProviderSources, w.requirement(entry).Source)
	}
	plugins := slices.AppendSeq(slices.Concat(m.Plugins, f.implied), maps.Keys(f.requirements))
	slices.Sort(plugins)
	m.Plugins = slices.DeleteFunc(slices.Compact(plugins), func(name string) bool { return name == "terraform" })
	for _, name := range slices.Sorted(maps.Keys(f.remoteStates)) {
		m.RemoteStates = append(m.RemoteStates, w.remoteState(name, f.remoteStates[name], e))
	}
	for _, call := range f.functions {
		m.CallsPlanTimestamp = m.CallsPlanTimestamp || strings.TrimPrefix(call.Name, "core::") == "plantimestamp"
	}
	w.noteReads(f, e)
}

func (w *walk) remoteState(name string, b *block, e *evaluator) RemoteState {
	state := RemoteState{Name: name, Position: w.position(b.at)}
	backend, settings, workspace := e.text(b.arguments["backend"]), e.argument(b.arguments["config"]), e.argument(b.arguments["workspace"])
	if config, known := expression.FromCty(settings); known && workspace.IsKnown() {
		state.Backend, state.Config, state.Workspace = backend, config, textOf(workspace)
	} else if settings.IsKnown() && !settings.IsNull() && (settings.Type().IsObjectType() || settings.Type().IsMapType()) {
		state.Partial = &PartialState{Backend: backend, Config: digest.Object(nil), Workspace: textOf(workspace), WorkspaceKnown: workspace.IsKnown()}
		for name, setting := range settings.Elements() {
			if value, known := expression.FromCty(setting); known {
				state.Partial.Config = state.Partial.Config.With(name.AsString(), value)
			} else {
				state.Partial.Unknown = append(state.Partial.Unknown, name.AsString())
			}
		}
	}
	return state
}

func typeWord(declared *hcl.Attribute) string {
	if declared == nil {
		return ""
	}
	if call, faults := hcl.ExprCall(declared.Expr); !faults.HasErrors() {
		return call.Name
	}
	return cmp.Or(hcl.ExprAsKeyword(declared.Expr), "any")
}
