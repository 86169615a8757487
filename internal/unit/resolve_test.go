package unit

import (
	"strings"
	"testing"
	"unicode/utf8"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit/exact"
	"nyl/internal/unit/shape"
)

func TestSpecFaultsAreNamedOnceAtTheirLine(t *testing.T) {
	others := envDoc("one", "values: {region: eu, list: []}") + envDoc("two", "values: {region: us, list: []}") +
		unitDoc("net", "outputs: {id: {type: string}, key: {type: string, sensitive: true}}") + unitDoc("off", "enabled: false") +
		doc(kindProviderConfig, "p", "type: t, env: {values: {A: 1}}") + doc(kindProviderConfig, "q", "type: t, env: {values: {A: 2}}")
	from := func(fields string) string { return "variables: {x: {fromUnit: {" + fields + "}}}" }
	for spec, want := range map[string]string{
		"variablez: {}, variants: [x, y]":                  `did you mean "variables"`,
		"source: {}, variants: [{name: x, overrides: {}}]": "spec.source.path is missing",
		"version: 1.10":                                          `quote it: "1.10"`,
		"version: {{ values.region }}":                           "put quotes around",
		"files: '{{ values.regoin }}'":                           `did you mean "region"`,
		"files: '{{ values.region }}'":                           "spec.files must be a list, not a string",
		"version: 'v{{ values.list }}'":                          "can't stand inside text",
		"version: '{{ unit.name | upper }}'":                     "unknown placeholder {{ unit.name | upper }}",
		"timeout: 60":                                            "write it like 60m",
		"version: '{{ unit.nam }}'":                              `did you mean "unit.name"`,
		"approval: manul":                                        `did you mean "manual"`,
		"approval: true":                                         "must be a string or a map",
		"approval: {bind: plan}":                                 "mode is missing",
		"timeout: 5x":                                            "not a span of time",
		"sync: {schedule: '0 0 30 2 *'}":                         "names no day",
		"sync: {period: 1d, timezone: Mars}":                     "unknown time zone",
		"sync: {}":                                               "either period or schedule",
		"env: {values: {TF_WORKSPACE: x}}":                       "TF_WORKSPACE",
		"env: {secrets: {A: b}}":                                 "needs a secrets provider",
		"externalFiles: [../x]":                                  "leaves the worktree",
		"checks: [{name: c, command: ['{{project.stateDir}}']}]": "has no value here",
		"variants: [{name: x, overrides: {source: {}}}]":         "can't override source",
		"variants: [x, default]":                                 "the unit itself is that variant",
		"variants: [x, x]":                                       `duplicate unit "a-x"`,
		"context: {providers: [p, q]}":                           "different values",
		"context: {backend: z}":                                  "unknown ProviderConfig",
		"dependsOn: [nett]":                                      `did you mean "net"`,
		"dependsOn: [{unit: off}]":                               "is disabled",
		"backend: {x: {fromUnit: {}}}":                           "inside spec.variables",
		"variables: {x: {fromunit: {unit: net}}}":                `did you mean "fromUnit"`,
		from("unit: net"):                                        "needs output or artifact",
		from("unit: net, output: idd"):                           `did you mean "id"`,
		from("unit: net, output: key"):                           "is sensitive",
		from("unit: net, artifact: image"):                       "has no artifact",
		from("unit: net, output: id, pointer: a"):                "not a JSON pointer",
		from("unit: net, output: id, environment: tow"):          `did you mean "two"`,
		from("unit: net, output: other, environment: two"):       "declares no output",
	} {
		t.Run(spec, func(t *testing.T) {
			tree{"a.yaml": unitDoc("a", spec), "b.yaml": others}.wantFault(t, "a.yaml:4:|"+want)
		})
	}
}

func TestFaultsAcrossDocuments(t *testing.T) {
	reads := "outputs: {o: {type: string}}, variables: {x: {fromUnit: {unit: a, output: o, environment: '{{ values.other }}'}}}"
	for want, content := range map[string]string{
		"a -> b -> c -> a":         unitDoc("a", "dependsOn: [b]") + unitDoc("b", "dependsOn: [c]") + unitDoc("c", "dependsOn: [a]"),
		"a -> a":                   unitDoc("a", "dependsOn: [a]"),
		"x/a -> y/a -> x/a":        unitDoc("a", reads) + envDoc("x", "values: {other: y}") + envDoc("y", "values: {other: x}"),
		"bind: plan needs a plan":  doc("Image", "a", "approval: {mode: manual, bind: plan}"),
		"checks judge a plan":      doc("Image", "a", "checks: [{name: c, command: [x]}]"),
		`unknown field "versionn"`: unitDoc("a", "versionn: x, files: '{{ values.x }}'") + envDoc("e", "unitSelector: {matchLabels: {a: b}}"),
		"more than the limit":      unitDoc("a", "variants: ["+strings.Repeat("x,", maxUnits)+"]"),
	} {
		t.Run(want, func(t *testing.T) { tree{"a.yaml": content}.wantFault(t, want) })
	}
}

func TestDefaultsPlaceholdersAndVariants(t *testing.T) {
	e := tree{
		ConfigFile: "[units.Module]\nvariables = {big = 123456789012345678901.10, day = 2026-01-02, m = {a = 1}}\nfiles = ['x']",
		"a.yaml": envDoc("prod", `values: {v: 1.10, m: {b: '{{ environment.name }}'}, raw: '{{ "{{" }} unit.name }}'}`) +
			unitDoc("a", `env: {values: {V: '{{ values.v }}', B: true}}, backend: {k: '{{ unit.name }}/{{variant.name}}/{{ values.v }}'},
  variables: {m: '{{ values.m }}', raw: '{{ values.raw }} {{ .X }} ${x}'},
  variants: [012, {name: eu, overrides: {files: [y], variables: {m: {c: '{{ variant.name }}'}}}}, {name: no, overrides: {enabled: false}}]`),
	}.environment(t, "prod")
	same(t, e.Order, "[a a-012 a-eu]")
	same(t, e.Disabled["a-no"].Name, "a-no")
	same(t, e.Units["a"].Spec.EnvValues, "map[B:true V:1.10]")
	same(t, e.Units["a"].Spec.Fields.Field("backend"), `{"k":"a/default/1.10"}`)
	same(t, e.Units["a-eu"].Spec.Fields, `{"backend":{"k":"a-eu/eu/1.10"},"files":["y"],"variables":{"big":123456789012345678901.1,`+
		`"day":"2026-01-02","m":{"a":1,"b":"prod","c":"eu"},"raw":"{{ unit.name }} {{ .X }} ${x}"}}`)
	same(t, e.Units["a"].Locate(finding.List{{Field: "/files/0"}})[0].Position, "nyl.toml:3")
}

func TestContextAndStateDir(t *testing.T) {
	u := tree{"a.yaml": doc(kindProviderConfig, "local", `type: local, config: {path: '{{project.stateDir}}/{{ unit.name }}'},
  env: {passthrough: [X], values: {A: shared, B: '{{ project.stateDir }}'}}`) +
		unitDoc("a", `context: {backend: local}, env: {passthrough: [Y], values: {A: own}}, version: '{{ "{{" }} project.stateDir }}'`),
	}.environment(t, "default").Units["a"]
	spec := u.Spec.WithStateDir("/s")
	context, _ := digest.Decode[driver.Context](spec.Fields.Field("context"))
	same(t, *context.Backend, `{local local   {"path":"/s/a"} }`)
	same(t, spec.Fields.Field("version").Text(), driver.StateDirPlaceholder)
	same(t, spec.EnvValues, "map[A:own B:/s]")
	same(t, u.Spec.EnvValues["B"], driver.StateDirPlaceholder)
	same(t, u.Governing.Passthrough, "[X Y]")
}

func TestReferencesAndGoverningFields(t *testing.T) {
	e := tree{"a.yaml": doc("Image", "z", "") + unitDoc("m", "sync: {enabled: false}") +
		unitDoc("a", `variables: {x: [{fromUnit: {unit: z, artifact: image, pointer: /id, environment: default}}]}, dependsOn: [{unit: m, track: true}],
  approval: {mode: manual, bind: plan}, policy: observe-only, deletionPolicy: Retain, timeout: 1d1h, sync: {period: 30m}`),
	}.environment(t, "default")
	same(t, e.Order, "[m z a]")
	same(t, e.Units["m"].Governing.Sync, "<nil>")
	a := e.Units["a"]
	governing, _ := digest.Encode(a.Governing)
	same(t, governing, `{"approval":{"bindPlan":true,"manual":true},"dependsOn":[{"track":true,"unit":"m"}],"policy":"observe",`+
		`"retain":true,"sync":{"period":"30m0s","policy":"observe"},"timeout":"25h0m0s"}`)
	reference := a.Spec.References[0]
	same(t, reference, "z/image/id")
	value, _ := reference.Read(driver.Published{Artifacts: map[string]digest.Value{"image": digest.Object(nil).With("id", digest.Int(7))}})
	same(t, Bindings{reference.At: value}.Fill(a.Spec.Fields), `{"variables":{"x":[7]}}`)
}

func TestSchemaTakesPlaceholdersAndRefusesTypos(t *testing.T) {
	for content, want := range map[string]string{
		unitDoc("a", "enabled: '{{ values.on }}', files: [x], approval: manual"): "0", unitDoc("a", "enabled: maybe, fils: []"): "2",
		envDoc("e", "policy: apply"): "0", doc(kindProviderConfig, "p", "config: {}"): "1",
	} {
		documents, _ := exact.ParseYAML("a.yaml", content)
		data, _ := Schema(documents[0].Root.Field("kind").Text, testKinds)
		source, _ := digest.Parse(data)
		schema, err := shape.Compile(source, CodeInvalid)
		if err != nil {
			t.Fatal(err)
		}
		same(t, len(schema.Check(shape.Document{Root: documents[0].Root})), want)
	}
}

func FuzzEscapedTextStaysText(f *testing.F) {
	for _, seed := range []string{"{{ values.a }}", "{{{ unit.name }}}", `{{ "{{" }}`, "${x} %{ if } {{ .Name }}", "{{"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		filler := filler{environment: "e", unit: "u"}
		filler.fill(exact.Node{Type: digest.TypeString, Text: text})
		same(t, filler.fill(exact.Node{Type: digest.TypeString, Text: strings.ReplaceAll(text, "{{", `{{ "{{" }}`)}).Text, text)
	})
}

func TestManualApprovalMergesAsItsMap(t *testing.T) {
	units := tree{
		ConfigFile: "[units.Module]\napproval = 'manual'",
		"u.yaml": unitDoc("a", "approval: {bind: plan, requireDigest: true}, "+
			"variants: [{name: short, overrides: {approval: manual}}, {name: auto, overrides: {approval: auto}}]"),
	}.environment(t, defaultEnvironment).Units
	for name, want := range map[Name]Approval{
		"a": {Manual: true, BindPlan: true, RequireDigest: true}, "a-short": {Manual: true, RequireDigest: true}, "a-auto": {},
	} {
		if got := units[name].Governing.Approval; got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}
