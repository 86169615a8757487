package config

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
)

// DefaultWorkspace is the workspace of a unit that names none.
const DefaultWorkspace = "default"

// Spec is a unit's own fields. Its paths are as the manifest has them.
type Spec struct {
	Source  Source
	Files   []string
	Version string
	// Backend is an object: the context's backend config with the unit's merged over it.
	Backend   digest.Value
	BackendID string
	Workspace string
	VarFiles  []string
	// Variables is an object.
	Variables digest.Value
	// LockTimeout and Parallelism are zero when the tool's defaults hold.
	LockTimeout string
	Parallelism int
	ExtraFiles  []ExtraFile
	Context     driver.Context
}

// Parse reads fields that have passed the schema. Its error is a finding.List.
func Parse(fields digest.Value) (Spec, error) {
	spec, faults := parse(fields)
	return spec, faults.Err()
}

// parse reads field by field: decoding through JSON would copy every variable of every unit.
func parse(fields digest.Value) (Spec, finding.List) {
	spec := Spec{
		Files:       texts(fields.Field("files")),
		Version:     ToolVersion(fields),
		Backend:     object(fields.Field("backend")),
		BackendID:   text(fields.Field("backendId")),
		Workspace:   cmp.Or(text(fields.Field("workspace")), DefaultWorkspace),
		VarFiles:    texts(fields.Field("varFiles")),
		Variables:   object(fields.Field("variables")),
		LockTimeout: text(fields.Field("lockTimeout")),
	}
	spec.Parallelism, _ = strconv.Atoi(text(fields.Field("parallelism"))) // absent gives zero
	var faults finding.List
	spec.Source, faults = parseSource(fields.Field("source"))
	for i, entry := range fields.Field("extraFiles").Items() {
		extra, extraFaults := parseExtraFile(entry, item("/extraFiles", i))
		spec.ExtraFiles, faults = append(spec.ExtraFiles, extra), append(faults, extraFaults...)
	}
	if context := fields.Field("context"); !context.IsZero() {
		var err error
		spec.Context, err = digest.Decode[driver.Context](context)
		faults = append(faults, finding.From(err, finding.Internal)...)
	}
	if shared := spec.Context.Backend; shared != nil {
		spec.Backend = object(shared.Config).Merge(spec.Backend)
	}
	return spec, append(faults, spec.check()...)
}

// ToolVersion returns the version of the tool that a unit's fields pin, or "".
func ToolVersion(fields digest.Value) string {
	return strings.TrimPrefix(text(fields.Field("version")), "v")
}

// HoldsReference reports whether a value is, or holds at any depth, one that comes from other units.
func HoldsReference(value digest.Value) bool {
	encoded := value.String() // in which the quotes inside a text are escaped
	return strings.Contains(encoded, `"fromUnit":`) || strings.Contains(encoded, `"fromExpression":`)
}

var (
	exactVersion = lazy.Regexp(`^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)
	// workspaceName is what the tools accept, less a leading dash, which reads as an option.
	workspaceName = lazy.Regexp(`^[\w~$&+=:@][\w.~$&+=:@-]*$`)
)

// IsExactVersion reports whether a text may stand as a unit's version.
func IsExactVersion(text string) bool { return exactVersion().MatchString(text) }

// IsWorkspaceName reports whether a text may stand as a unit's workspace.
func IsWorkspaceName(text string) bool { return workspaceName().MatchString(text) }

func (s Spec) check() finding.List {
	var faults finding.List
	if s.Version != "" && !exactVersion().MatchString(s.Version) {
		faults = append(faults, finding.Errorf(CodeSpec, "version %q is not an exact version", s.Version).
			WithHint("write one such as 1.11.5; a range belongs in the module's required_version").InField("/version"))
	}
	if !workspaceName().MatchString(s.Workspace) {
		faults = append(faults, finding.Errorf(CodeSpec, "%q is not a workspace's name", s.Workspace).
			WithHint("use letters, digits, dashes and underscores, and start with a letter or digit").InField("/workspace"))
	}
	if wait, err := time.ParseDuration(cmp.Or(s.LockTimeout, "0s")); err != nil || wait < 0 {
		faults = append(faults, finding.Errorf(CodeSpec, "lockTimeout %q is not a duration", s.LockTimeout).
			WithHint("write one such as 30s or 5m").InField("/lockTimeout"))
	}
	if shared := s.Context.Backend; shared != nil && (shared.Source != "" || shared.Version != "") {
		faults = append(faults, finding.Errorf(CodeSpec, "ProviderConfig %q has a source or a version, so it is a provider, not a backend", shared.Name).
			WithHint("name it under context.providers, or remove those fields").InField("/context/backend"))
	}
	if shared := s.Context.Backend; shared != nil && shared.Inline != "" {
		faults = append(faults, finding.Errorf(CodeSpec, "ProviderConfig %q is a backend, so it can't be inline: nyl must know a backend's settings", shared.Name).
			WithHint("write the settings under config").InField("/context/backend/inline"))
	}
	return faults
}

func item(list digest.Pointer, index int) digest.Pointer { return list.Child(strconv.Itoa(index)) }

// text is "" for null.
func text(v digest.Value) string {
	if v.IsZero() {
		return ""
	}
	return v.Text()
}

func texts(list digest.Value) []string {
	var all []string
	for _, v := range list.Items() {
		all = append(all, text(v))
	}
	return all
}

// object is the empty map for null.
func object(v digest.Value) digest.Value {
	if v.IsZero() {
		return digest.Object(nil)
	}
	return v
}

// IsEmpty reports whether a backend setting says nothing: null, "", false, 0, or a list or map of nothing else.
func IsEmpty(v digest.Value) bool {
	switch v.Type() {
	case digest.TypeArray:
		return !slices.ContainsFunc(v.Items(), func(element digest.Value) bool { return !IsEmpty(element) })
	case digest.TypeObject:
		return !slices.ContainsFunc(v.Names(), func(name string) bool { return !IsEmpty(v.Field(name)) })
	default:
		return text(v) == "" || v.Equal(digest.Bool(false)) || v.Equal(digest.Int(0))
	}
}
