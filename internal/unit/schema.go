package unit

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit/shape"
)

//go:embed schemas/*.json
var schemaFiles embed.FS

// embedded returns one of the package's own schemas. It panics if that is
// broken, which no input can cause.
func embedded(name string) digest.Value {
	data, err := schemaFiles.ReadFile("schemas/" + name + ".json")
	if err != nil {
		panic(err)
	}
	schema, err := digest.Parse(data)
	if err != nil {
		panic(err)
	}
	return schema
}

func withShared(name string) digest.Value { return embedded(name).With("$defs", embedded("shared")) }

// lazily compiles a schema on first use: a command pays only for those it needs.
func lazily(source func(string) digest.Value, name string, code finding.Code) func() *shape.Schema {
	return sync.OnceValue(func() *shape.Schema {
		schema, err := shape.Compile(source(name), code)
		if err != nil {
			panic(err)
		}
		return schema
	})
}

var (
	configSchema         = lazily(embedded, "config", CodeConfig)
	documentSchema       = lazily(embedded, "document", CodeInvalid)
	referenceSchema      = lazily(embedded, "reference", CodeReference)
	environmentSchema    = lazily(withShared, "environment", CodeInvalid)
	providerConfigSchema = lazily(withShared, "providerconfig", CodeInvalid)
	runnerSchema         = lazily(withShared, "runner", CodeInvalid)
	commonSchema         = sync.OnceValue(func() digest.Value { return withShared("unit") })
	commonFields         = sync.OnceValue(func() []string { return commonSchema().Field("properties").Names() })
)

// specSchema returns a kind's own fields together with the common ones.
func specSchema(info driver.Info) (digest.Value, error) {
	own, err := digest.Parse(info.Schema)
	if err != nil {
		return digest.Value{}, fmt.Errorf("the schema of kind %s: %w", info.Kind, err)
	}
	return commonSchema().Merge(own.Without("$id")), nil
}

// Schema returns the JSON Schema of a whole document of a kind, for editors.
func Schema(kind string, kinds []driver.Info) ([]byte, error) {
	var spec digest.Value
	switch i := slices.IndexFunc(kinds, func(info driver.Info) bool { return string(info.Kind) == kind }); {
	case kind == kindEnvironment:
		spec = withShared("environment")
	case kind == kindProviderConfig:
		spec = withShared("providerconfig")
	case kind == kindRunner:
		spec = withShared("runner")
	case i < 0:
		return nil, unknownKind(kind, kindNames(kinds))
	default:
		var err error
		if spec, err = specSchema(kinds[i]); err != nil {
			return nil, err
		}
	}
	spec = admitPlaceholders(spec)
	constant := func(text string) digest.Value { return digest.Object(nil).With("const", digest.String(text)) }
	schema := embedded("document")
	schema = schema.
		With("properties", schema.Field("properties").Merge(digest.Object(map[string]digest.Value{
			"apiVersion": constant(apiVersionOf(kind)),
			"kind":       constant(kind),
			"spec":       spec.Without("$schema", "$defs"),
		}))).
		With("$defs", spec.Field("$defs")).
		With("title", digest.String(kind)).
		With("$schema", digest.String("https://json-schema.org/draft/2020-12/schema"))
	var indented bytes.Buffer
	err := json.Indent(&indented, append(schema.AppendJSON(nil), '\n'), "", "  ")
	return indented.Bytes(), err
}

// admitPlaceholders lets a placeholder stand for each of a schema's fields. nyl
// checks a spec once they are filled, but an editor sees them unfilled.
func admitPlaceholders(schema digest.Value) digest.Value {
	for _, keyword := range []string{"properties", "$defs"} {
		if named, ok := schema.Lookup(keyword); ok {
			fields := named.Map()
			for name, field := range fields {
				fields[name] = orPlaceholder(admitPlaceholders(field))
			}
			schema = schema.With(keyword, digest.Object(fields))
		}
	}
	for _, keyword := range []string{"items", "additionalProperties"} {
		if inner, ok := schema.Lookup(keyword); ok {
			schema = schema.With(keyword, orPlaceholder(admitPlaceholders(inner)))
		}
	}
	return schema
}

func orPlaceholder(schema digest.Value) digest.Value {
	pattern := digest.String(`\{\{.*\}\}`)
	placeholder := digest.Object(map[string]digest.Value{"type": digest.String("string"), "pattern": pattern})
	for _, keyword := range []string{"enum", "pattern", "oneOf"} {
		if rule, ok := schema.Lookup(keyword); ok {
			return schema.Without(keyword).With("anyOf", digest.Array(digest.Object(nil).With(keyword, rule), placeholder))
		}
	}
	if only := schema.Field("type"); only.Type() == digest.TypeString && only.Text() != "string" {
		// A pattern binds strings alone.
		return schema.With("type", digest.Array(only, digest.String("string"))).With("pattern", pattern)
	}
	return schema
}
