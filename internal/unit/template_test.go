package unit

import (
	"testing"
)

const previewed = "apiVersion: units.gitops.nyl/v1\nkind: Module\nmetadata: {name: app, labels: {preview: 'true'}}\nspec: {"

func TestAPreviewReadsWhatItDoesNotSelectFromItsBase(t *testing.T) {
	t.Parallel()
	project, faults := tree{"a.yaml": envDoc("dev", "") +
		envDoc("pr", "unitSelector: {matchLabels: {preview: 'true'}}, preview: {base: dev, ttl: 3d, max: 10, repository: previews}") +
		unitDoc("net", "outputs: {id: {type: string}}") +
		previewed + `dependsOn: [net], backend: {key: '{{ environment.name }}'},
  variables: {a: {fromUnit: {unit: net, output: id}}, b: {fromExpression: 'upper(unit.net.id)'}}}`}.load()
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	same(t, project.EnvironmentNames(), "[dev]")
	template, _ := project.Template("pr")
	same(t, template, "{pr dev 259200000000000 10 previews}")
	named, _ := project.PreviewNamed("pr-7-b")
	same(t, named, "{pr 7-b}")

	preview, faults := project.Preview(named)
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	app := preview.Units["app"]
	same(t, preview.Order, "[app]")
	same(t, app.Spec.References, "[dev/net/id dev/net/id]")
	same(t, app.Needs(), "[]")
	same(t, app.Spec.Fields.Field("backend").Field("key").Text(), "pr-7-b")
	dev, _ := project.Environment("dev")
	same(t, dev.Units["app"].Spec.References, "[net/id net/id]")
}

func TestATemplatesFaults(t *testing.T) {
	t.Parallel()
	reads := func(environment string) string {
		return unitDoc("a", "outputs: {id: {type: string}}") + unitDoc("b", "variables: {x: {fromUnit: {environment: "+environment+", unit: a, output: id}}}")
	}
	for want, manifests := range map[string]string{
		`unknown environment "deb"|"dev"`:       envDoc("pr", "preview: {base: deb}"),
		`"pr" belongs to the previews`:          envDoc("pr", "preview: {base: pr}"),
		`"pr-7" belongs to the previews`:        envDoc("pr", "preview: {}") + reads("pr-7"),
		"nothing may read a preview":            envDoc("pr", "preview: {}") + envDoc("prod", "promotion: {from: pr}"),
		`ttl "soon" is not a span`:              envDoc("pr", "preview: {ttl: soon}"),
		"max":                                   envDoc("pr", "preview: {max: 0}"),
		"tll":                                   envDoc("pr", "preview: {tll: 1d}"),
		"preview":                               envDoc("pr", "preview: true"),
		"a placeholder can't stand":             envDoc("pr", "values: {b: dev}, preview: {base: '{{ values.b }}'}"),
		"holds a credential":                    envDoc("pr", "preview: {repository: 'https://me:pw@example.com/x'}"),
		"can't have promotion":                  envDoc("pr", "preview: {}, promotion: {from: dev}"),
		`"pr-eu" has a name that a preview`:     envDoc("pr", "preview: {}") + envDoc("pr-eu", ""),
		`"pr-big" has a name that a preview`:    envDoc("pr", "preview: {}") + envDoc("pr-big", "preview: {}"),
		`is not selected by environment "pr-1"`: envDoc("pr", "unitSelector: {matchLabels: {preview: 'true'}}, preview: {}") + unitDoc("net", "") + previewed + "dependsOn: [net]}",
		"in a cycle": envDoc("pr", "values: {on: true}, preview: {}") +
			unitDoc("a", "enabled: '{{ values.on }}', dependsOn: [b]") + unitDoc("b", "enabled: '{{ values.on }}', dependsOn: [a]"),
	} {
		tree{"a.yaml": envDoc("dev", "values: {on: false}") + manifests}.wantFault(t, want)
	}
}

func TestATemplatesFaultStopsNoDeclaredEnvironment(t *testing.T) {
	t.Parallel()
	project, _ := tree{"a.yaml": envDoc("dev", "") + envDoc("pr", "preview: {base: nowhere, max: many}")}.load()
	if _, faults := project.Environment("dev"); len(faults) > 0 {
		t.Error(faults)
	}
}
