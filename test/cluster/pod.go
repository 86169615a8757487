package cluster

import (
	"encoding/json"
	"fmt"
	"strings"

	"nyl/test/harness"
)

// PodSpec holds those fields of a pod's spec that tests set.
type PodSpec struct {
	ServiceAccountName string            `json:"serviceAccountName,omitempty"`
	HostNetwork        bool              `json:"hostNetwork"`
	NodeSelector       map[string]string `json:"nodeSelector,omitempty"`
	Containers         []Container       `json:"containers"`
	Volumes            []Volume          `json:"volumes,omitempty"`
}

// Container is a container of a PodSpec.
type Container struct {
	Name            string        `json:"name"`
	Image           string        `json:"image"`
	ImagePullPolicy string        `json:"imagePullPolicy,omitempty"`
	Command         []string      `json:"command,omitempty"`
	Env             []Variable    `json:"env,omitempty"`
	VolumeMounts    []VolumeMount `json:"volumeMounts,omitempty"`
	SecurityContext struct {
		ReadOnlyRootFilesystem bool `json:"readOnlyRootFilesystem"`
	} `json:"securityContext,omitzero"`
}

// Variable is an environment variable of a Container.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// VolumeMount puts a Volume into a Container.
type VolumeMount struct {
	Name      string `json:"name"`
	MountPath string `json:"mountPath"`
}

// Volume is a file or folder of the machine.
type Volume struct {
	Name     string `json:"name"`
	HostPath struct {
		Path string `json:"path"`
	} `json:"hostPath"`
}

// Worker returns a pod that can run on this node and reach its API. It shares
// the project's HOME, so that cue works in the pod as it does outside.
func (ns *Namespace) Worker(p *harness.Project) PodSpec {
	home := p.Getenv("HOME")
	pod := PodSpec{ServiceAccountName: "nyl-worker", HostNetwork: true, Containers: []Container{{
		Name: "worker", Image: WorkerImage, ImagePullPolicy: "Never",
		Env: []Variable{{"KUBERNETES_SERVICE_HOST", APIHost}, {"KUBERNETES_SERVICE_PORT", APIPort}, {"HOME", home}},
	}}}
	pod.Mount(home, home)
	return pod
}

// Mount shows a file or folder of the machine in the first container.
func (s *PodSpec) Mount(source, target string) {
	volume := Volume{Name: fmt.Sprintf("host-%d", len(s.Volumes))}
	volume.HostPath.Path = source
	s.Volumes = append(s.Volumes, volume)
	s.Containers[0].VolumeMounts = append(s.Containers[0].VolumeMounts, VolumeMount{volume.Name, target})
}

// String returns the spec as JSON, which is YAML too.
func (s PodSpec) String() string {
	text, _ := json.Marshal(s) // it holds only texts and booleans
	return string(text)
}

// Runner returns the manifest of a Runner in this namespace. Each field is one
// more line of its spec.kubernetes, such as "startTimeout: 5s".
func (ns *Namespace) Runner(name string, pod PodSpec, fields ...string) string {
	fields = append([]string{"namespace: " + ns.Name, fmt.Sprintf("podTemplate: {spec: %s}", pod)}, fields...)
	return fmt.Sprintf("---\napiVersion: gitops.nyl/v1\nkind: Runner\nmetadata: {name: %q}\nspec:\n  kubernetes:\n    %s\n",
		name, strings.Join(fields, "\n    "))
}
