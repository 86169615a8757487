package kubernetes

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/kube"
	"nyl/internal/receipt"
	"nyl/internal/runner"
	"nyl/internal/runner/keeper"
	"nyl/internal/unit"
)

// The labels and annotations of a Job, which its pod and its Secrets have too.
const (
	labelComponent   = "app.kubernetes.io/component"
	labelJob         = "gitops.nyl/job"
	labelRun         = "gitops.nyl/run"
	labelProject     = "gitops.nyl/project"
	labelEnvironment = "gitops.nyl/environment"
	labelUnit        = "gitops.nyl/unit"
	// Only an execution that may be applied has these two. Names may be the same in two repositories, and a record's UID never is.
	labelUID     = "gitops.nyl/uid"
	labelAttempt = "gitops.nyl/attempt"
	// annotationStartTimeout is the time after which nobody waits for the pod to start.
	annotationStartTimeout = "gitops.nyl/start-timeout"
)

const (
	// defaultGrace is above the two minutes that a worker gives a tool to stop.
	defaultGrace = 3 * time.Minute
	// keptAfterEnd is how long the cluster keeps a finished Job that nyl did not live to delete.
	keptAfterEnd = 5 * time.Minute
)

// labelValue keeps as much of a name as a label can hold.
func labelValue[S ~string](name S) string {
	return strings.Trim(string(name[:min(len(name), 63)]), "-_")
}

// selectJob returns what finds an attempt's objects. It names the environment, so that
// a record, which in a preview anyone may have written, can't lead to those of another.
func selectJob(environment unit.EnvironmentName, job string) kube.Meta {
	return kube.Meta{Name: job, Labels: map[string]string{labelEnvironment: labelValue(environment), labelJob: job}}
}

// labelsIn selects the objects of one environment's executions.
func labelsIn(project unit.ProjectName, environment unit.EnvironmentName) map[string]string {
	return map[string]string{
		kube.LabelManagedBy: kube.Manager, labelComponent: unit.WorkerContainer,
		labelProject: labelValue(project), labelEnvironment: labelValue(environment),
	}
}

func jobOf(setup keeper.Setup, namespace string, run receipt.UID) kube.Job {
	spec := setup.Spec
	id, labels := string(spec.Attempt.ID), labelsIn(setup.Project, spec.Attempt.Unit.Environment)
	job := kube.JobSpec{TTLSecondsAfterFinished: seconds(keptAfterEnd)}
	if spec.Request.Preview {
		// One attempt may have several previews, which read its producers' outputs. Nobody is asked about any.
		id, job.ActiveDeadlineSeconds = string(receipt.NewUID()), seconds(spec.Runner.StartTimeout+spec.Timeout+2*defaultGrace)
	} else {
		labels[labelUID], labels[labelAttempt] = string(spec.UID), id
	}
	meta := kube.Meta{
		Name: fmt.Sprintf("nyl-%.24s-%s", strings.ReplaceAll(spec.Request.Unit, "_", "-"), id), Namespace: namespace, Labels: labels,
		Annotations: map[string]string{annotationStartTimeout: spec.Runner.StartTimeout.String()},
	}
	labels[labelRun], labels[labelUnit], labels[labelJob] = string(run), labelValue(spec.Request.Unit), meta.Name
	job.Template = podOf(spec.Runner, labels, setup.RunDir).AppendJSON(nil)
	return kube.Job{Meta: meta, Spec: job}
}

func seconds(span time.Duration) int { return int(span / time.Second) }

func texts(named map[string]string) digest.Value {
	fields := map[string]digest.Value{}
	for name, text := range named {
		fields[name] = digest.String(text)
	}
	return digest.Object(fields)
}

func graceOf(on *unit.Runner) time.Duration {
	written, err := strconv.Atoi(on.PodTemplate.Field("spec").Field("terminationGracePeriodSeconds").Text())
	if err != nil {
		return defaultGrace
	}
	return time.Duration(written) * time.Second
}

// podOf completes a Runner's template. Its one container is the worker, as the manifest's check has made sure.
func podOf(on *unit.Runner, labels map[string]string, runDir string) digest.Value {
	metadata, spec := on.PodTemplate.Field("metadata"), on.PodTemplate.Field("spec")
	annotations := texts(map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"}).Map()
	maps.Insert(annotations, metadata.Field("annotations").Fields())
	allLabels := maps.Collect(metadata.Field("labels").Fields())
	maps.Insert(allLabels, texts(labels).Fields())

	worker := spec.Field("containers").Items()[0]
	volumes, mounts := slices.Clone(spec.Field("volumes").Items()), slices.Clone(worker.Field("volumeMounts").Items())
	for _, folder := range []struct{ volume, path, medium string }{
		{"nyl-run", runDir, "Memory"}, {"nyl-tmp", keeper.PrivateDir, "Memory"}, {"nyl-cache", keeper.CacheDir, ""},
	} {
		mounts = append(mounts, texts(map[string]string{"name": folder.volume, "mountPath": folder.path}))
		if !named(volumes, folder.volume).IsZero() {
			continue
		}
		volumes = append(volumes, texts(map[string]string{"name": folder.volume}).With("emptyDir", texts(map[string]string{"medium": folder.medium})))
	}
	worker = worker.
		With("command", digest.Strings([]string{"nyl", keeper.Argument, on.ReconnectTimeout.String()})).
		With("volumeMounts", digest.Array(mounts...)).
		With("terminationMessagePolicy", digest.String("FallbackToLogsOnError"))
	return on.PodTemplate.
		With("metadata", metadata.With("labels", digest.Object(allLabels)).With("annotations", digest.Object(annotations))).
		With("spec", spec.
			With("containers", digest.Array(worker)).With("volumes", digest.Array(volumes...)).With("restartPolicy", digest.String("Never")).
			With("terminationGracePeriodSeconds", digest.Int(seconds(graceOf(on)))))
}

// named returns the item of a list that has a name, or null.
func named(items []digest.Value, name string) digest.Value {
	for _, item := range items {
		if item.Field("name").Text() == name {
			return item
		}
	}
	return digest.Value{}
}

// refuseLocalState refuses a native state in a file that would go with the pod.
func refuseLocalState(spec runner.Spec) finding.List {
	file, ok := spec.Sent.Scope.File()
	if !ok || strings.Contains(file, driver.StateDirPlaceholder) {
		return nil
	}
	pod := spec.Runner.PodTemplate.Field("spec")
	var folder, volume string
	for _, mount := range pod.Field("containers").Items()[0].Field("volumeMounts").Items() {
		if at := path.Clean(mount.Field("mountPath").Text()); strings.HasPrefix(file, at+"/") && len(at) > len(folder) {
			folder, volume = at, mount.Field("name").Text()
		}
	}
	source := named(pod.Field("volumes").Items(), volume).Without("name").Names()
	if len(source) > 0 && !slices.Contains(source, "emptyDir") && !slices.Contains(source, "ephemeral") {
		return nil
	}
	return finding.List{finding.Errorf(runner.CodeUnfit, "the native state is the file %s, which would be lost with the pod", file).
		WithHint("give the unit a remote backend, mount a lasting volume there in Runner %q, or write runner: local", spec.Runner.Name)}
}
