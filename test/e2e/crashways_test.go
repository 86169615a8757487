package e2e

import (
	"strings"

	"nyl/test/harness"
)

// crashWay is one way to bring the crash test's graph up.
type crashWay struct {
	name string
	// fields is what the unit db has beside its source and its outputs.
	fields []string
	// environments holds their manifests, and environment names the graph's.
	environments, environment string
	// These are nyl's commands, in order. The last is repeated until the graph has converged.
	beforeKilled, killed, afterKilled, again []string
}

func crashWays() []crashWay {
	plain := []string{"variables: {seed: {fromUnit: {unit: seed, output: number}}}"}
	hooked := []string{
		"variables: {seed: {fromExpression: 'unit.seed.number + 1'}}",
		`env: {credentials: {command: [echo, '{"SESSION_TOKEN": "a-token-for-this-run"}']}}`,
		"hooks: {beforePlan: [['true']], beforeApply: [['true']], afterApply: [['true']], onFailure: [['true']]}",
		"retry: {errors: [Throttling], attempts: 2}",
	}
	staging := teamEnvironment("staging", "unitSelector: {matchLabels: {smoke: 'yes'}}") +
		labelled(harness.Manifest("Command", "smoke", "command: ['true']", "idempotent: true"), "smoke")
	const selectsGraph = "unitSelector: {matchLabels: {graph: 'yes'}}"
	promoted := staging + teamEnvironment("production", selectsGraph+", promotion: {from: staging}")
	previewed := staging + teamEnvironment("pr", selectsGraph+", preview: {base: staging}")

	status, reconcile, promote := []string{"status"}, []string{"reconcile"}, []string{"promote"}
	prove, all, up := []string{"reconcile", "-e", "staging"}, []string{"reconcile", "--all-environments"}, []string{"preview", "up", "7", "-e", "pr"}
	plainly := crashWay{name: "reconcile", fields: plain, environment: "default", killed: reconcile, afterKilled: status, again: reconcile}
	withHooks := crashWay{name: "hooks", fields: hooked, environment: "default", killed: reconcile, afterKilled: status, again: reconcile}
	// Their number shares no factor with those of the tools, the stores, the kills and the landmarks.
	return []crashWay{
		plainly, withHooks,
		{name: "promote", fields: plain, environments: promoted, environment: "production", beforeKilled: prove, killed: promote, afterKilled: status, again: promote},
		plainly,
		{name: "all environments", fields: hooked, environments: promoted, environment: "production", killed: all, afterKilled: prove, again: reconcile},
		{name: "preview", fields: plain, environments: previewed, environment: "pr-7", killed: up, afterKilled: []string{"preview", "list", "-e", "pr"}, again: up},
		withHooks,
	}
}

// labelled gives a label to each document of harness.Manifest.
func labelled(manifests, label string) string {
	return strings.ReplaceAll(manifests, "\"}\nspec:", "\", labels: {"+label+": 'yes'}}\nspec:")
}
