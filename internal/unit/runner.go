package unit

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/unit/exact"
	"nyl/internal/unit/shape"
)

// RunnerName names a Runner.
type RunnerName string

const (
	// LocalRunner is the machine that nyl runs on.
	LocalRunner RunnerName = "local"
	// WorkerContainer is the container of a pod template that nyl runs in.
	WorkerContainer = "worker"

	defaultStartTimeout     = Duration(5 * time.Minute)
	defaultReconnectTimeout = Duration(2 * time.Minute)
	// longestReconnectTimeout has a tool interrupted before the lease of its run can lapse.
	longestReconnectTimeout = Duration(3 * time.Minute)
)

// Runner is a Runner document, as one environment sees it.
type Runner struct {
	Name RunnerName
	// Context and Namespace are empty for the kubeconfig's own.
	Context, Namespace             string
	StartTimeout, ReconnectTimeout time.Duration
	PodTemplate                    digest.Value
}

// Runner fills in a Runner for an environment, which need not be declared any more.
func (p *Project) Runner(name RunnerName, in *Environment) (*Runner, finding.List) {
	d, ok := p.runners[string(name)]
	if !ok {
		return nil, finding.List{p.unknownRunner(name)}
	}
	values := in.values
	// A preview is torn down from its records alone, and its template still has the values.
	if preview, ok := p.PreviewNamed(in.Name); ok && !values.IsMap() {
		values = p.declarePreview(preview).values
	}
	var r report
	runner := r.runner(d, filler{environment: string(in.Name), values: values}, false)
	if r.faults.HasErrors() {
		return nil, consolidate(r.faults)
	}
	return runner, nil
}

// RunnerNames returns the declared Runners in order, and then LocalRunner.
func (p *Project) RunnerNames() (names []RunnerName) {
	for _, name := range slices.Sorted(maps.Keys(p.runners)) {
		names = append(names, RunnerName(name))
	}
	return append(names, LocalRunner)
}

func (p *Project) unknownRunner(name RunnerName) finding.Finding {
	return finding.Errorf(CodeReference, "unknown Runner %q", name).WithHint("%s", finding.Suggest(name, p.RunnerNames()))
}

// chooseRunner returns the runner that a filled spec names, or "" for this machine.
func (p *Project) chooseRunner(r *report, written exact.Node) RunnerName {
	name := RunnerName(written.Text)
	if !isKnownText(written) || name == LocalRunner {
		return ""
	}
	if p.runners[written.Text] == nil && !p.incomplete {
		r.check(written, p.unknownRunner(name))
	}
	return name
}

func (r *report) refuseRemote(runner exact.Node, info driver.Info) {
	if info.StaysLocal && isKnownText(runner) && RunnerName(runner.Text) != LocalRunner {
		r.invalid(runner, "remove runner", "kind %s runs only on the machine that nyl runs on", info.Kind)
	}
}

// checkRunners reports the faults that the Runners which an environment uses have there.
func (p *Project) checkRunners(e *declaration, f filler) {
	used := map[RunnerName]bool{}
	for _, u := range e.Units {
		used[u.Governing.Runner] = true
	}
	for name := range used {
		if d, ok := p.runners[string(name)]; ok {
			e.runner(d, f, false)
		}
	}
}

var namespaceSyntax = lazy.Regexp(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

func (r *report) runner(d *document, f filler, forgiving bool) *Runner {
	if RunnerName(d.name) == LocalRunner {
		r.add(finding.Errorf(CodeName, "a Runner can't be named %q, which stands for the machine that nyl runs on", d.name).WithHint("rename it").At(d.position))
	}
	spec := f.fill(d.spec())
	r.unfilled(spec, forgiving)
	r.refuseStateDir(spec)
	r.references(spec, "")
	r.add(runnerSchema().Check(shape.Document{Root: spec, Name: "spec", Open: isUnfilled})...)
	fields := spec.Field("kubernetes")
	namespace, reconnect := fields.Field("namespace"), r.span(fields.Field("reconnectTimeout"))
	r.checkNamespace(namespace)
	if reconnect > longestReconnectTimeout {
		r.invalid(fields.Field("reconnectTimeout"), "write 3m or less", "reconnectTimeout is so long that a tool could run on after its run has lost the lease")
	}
	r.podSpec(fields.Field("podTemplate", "spec"))
	return &Runner{
		Name: RunnerName(d.name), Context: fields.Field("context").Text, Namespace: namespace.Text,
		StartTimeout:     time.Duration(cmp.Or(r.span(fields.Field("startTimeout")), defaultStartTimeout)),
		ReconnectTimeout: time.Duration(cmp.Or(reconnect, defaultReconnectTimeout)),
		PodTemplate:      fields.Field("podTemplate").Value(),
	}
}

// podSpec refuses what nyl sets itself, and what would keep a pod from ending. The cluster judges the rest.
func (r *report) podSpec(spec exact.Node) {
	if policy := spec.Field("restartPolicy"); isKnownText(policy) && policy.Text != "Never" {
		r.invalid(policy, "remove it", "a worker's pod is never restarted")
	}
	containers := spec.Field("containers")
	if containers.IsList() && len(containers.Items()) == 0 {
		r.invalid(containers, "add {name: worker, image: IMAGE}", "the pod has no container named %s", WorkerContainer)
	}
	for _, container := range containers.Items() {
		if !container.IsMap() {
			continue
		}
		if name := container.Field("name"); name.Text != WorkerContainer && name.Fault == nil {
			r.invalid(container, "name it worker; a sidecar goes into initContainers, with restartPolicy: Always, so that the pod ends with the worker",
				"the pod's one container must be named %s", WorkerContainer)
		}
		for _, own := range []string{"command", "args"} {
			if field, ok := container.Lookup(own); ok {
				r.invalid(field, "remove it, and put nyl on the image's PATH", "nyl sets the %s of the container itself", own)
			}
		}
	}
}
