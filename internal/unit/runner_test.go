package unit

import "testing"

func runnerDoc(name, fields, container string) string {
	return doc(kindRunner, name, "kubernetes: {"+fields+"podTemplate: {spec: {containers: [{"+container+"}]}}}")
}

func TestTheNearestRunnerWins(t *testing.T) {
	files := tree{
		ConfigFile: "[units.Module]\nrunner = 'a'\n",
		"a.yaml": runnerDoc("a", "", "name: worker") + runnerDoc("b", "", "name: worker") + unitDoc("plain", "") + unitDoc("own", "runner: local") +
			doc("Image", "image", "") + envDoc("dev", "") + envDoc("prod", "runner: b"),
	}
	for name, want := range map[EnvironmentName]string{"dev": "[a  ]", "prod": "[b  ]"} {
		units := files.environment(t, name).Units
		same(t, []RunnerName{units["plain"].Governing.Runner, units["own"].Governing.Runner, units["image"].Governing.Runner}, want)
	}
}

func TestARunnerIsFilledForEachEnvironment(t *testing.T) {
	files := tree{"a.yaml": runnerDoc("a", "namespace: 'nyl-{{ environment.name }}', ", "name: worker, image: '{{ values.image }}'") +
		envDoc("dev", "") + envDoc("prod", "runner: a, values: {image: tofu}") + unitDoc("u", "")}
	project, _ := files.load()
	runner, faults := project.Runner("a", files.environment(t, "prod"))
	same(t, faults, "")
	same(t, *runner, `{a  nyl-prod 5m0s 2m0s {"spec":{"containers":[{"image":"tofu","name":"worker"}]}}}`)
	if _, faults = project.Runner("a", files.environment(t, "dev")); !faults.Has(CodePlaceholder) {
		t.Errorf("got %v", faults)
	}
	files["b.yaml"] = envDoc("pr", "preview: {}, values: {image: next}")
	project, _ = files.load()
	runner, _ = project.Runner("a", &Environment{Name: "pr-7"})
	same(t, *runner, `{a  nyl-pr-7 5m0s 2m0s {"spec":{"containers":[{"image":"next","name":"worker"}]}}}`)
}

func TestFaultsOfRunners(t *testing.T) {
	good := runnerDoc("cluster", "", "name: worker")
	for text, want := range map[string]string{
		good + unitDoc("u", "runner: clutser"):                      `unknown Runner "clutser"|cluster`,
		good + envDoc("e", "runner: clutser") + unitDoc("u", ""):    `unknown Runner "clutser"`,
		good + doc("Image", "i", "runner: cluster"):                 "runs only on the machine",
		runnerDoc("local", "", "name: worker"):                      `can't be named "local"`,
		runnerDoc("a", "", "name: tofu"):                            "must be named worker",
		runnerDoc("a", "", "name: worker, command: [sh]"):           "nyl sets the command",
		runnerDoc("a", "namespace: ../x, ", "name: worker"):         "can't name a Kubernetes namespace",
		runnerDoc("a", "startTimeout: soon, ", "name: worker"):      "not a span of time",
		runnerDoc("a", "reconnectTimeout: 10m, ", "name: worker"):   "3m or less",
		runnerDoc("a", "", "name: worker, image: '{{ unit.nam }}'"): "unknown placeholder",
	} {
		tree{"a.yaml": text}.wantFault(t, want)
	}
	tree{ConfigFile: "[project]\nrunDir = 'run'\n"}.wantFault(t, "project.runDir is not the absolute path")
}
