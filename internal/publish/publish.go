// Package publish keeps a unit's outputs in a Kubernetes Secret. It promises never
// to change or delete a Secret that is not that unit's own, even one that appears meanwhile.
package publish

import (
	"bytes"
	"cmp"
	"context"
	"maps"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/kube"
	"nyl/internal/parallel"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

const (
	// CodeFailed: the cluster can't be reached, or refuses the write. The next reconcile tries again.
	CodeFailed finding.Code = "NYL-PUBLISH-FAILED"
	// CodeForeign: a Secret of that name is someone else's. Choose another name.
	CodeForeign finding.Code = "NYL-PUBLISH-FOREIGN"
)

// The annotations that say whose a Secret is. Either is enough: a move keeps
// the incarnation, and a record that was forgotten and made again keeps the name.
const (
	annotationUnit        = "gitops.nyl/unit"
	annotationIncarnation = "gitops.nyl/unit-uid"
)

// conflictTries is how often a write is tried while others change the Secret.
const conflictTries = 3

// Owner is the unit that a Secret belongs to.
type Owner struct {
	Project unit.ProjectName
	Unit    unit.ID
	UID     receipt.UID
	// ByNameOnly says that its record may be forged, as a preview's may, so that its UID proves nothing.
	ByNameOnly bool
}

func (o Owner) name() string {
	return string(o.Project) + "/" + string(o.Unit.Environment) + "/" + string(o.Unit.Unit)
}

func (o Owner) owns(stored kube.Secret) bool {
	return stored.Labels[kube.LabelManagedBy] == kube.Manager &&
		(stored.Annotations[annotationUnit] == o.name() || !o.ByNameOnly && stored.Annotations[annotationIncarnation] == string(o.UID))
}

// Clusters connects once to each cluster. The zero Clusters is ready, and safe for concurrent use.
type Clusters struct {
	clients parallel.Memo[string, *kube.Client]
}

// Secret is a name in a cluster, as one unit may use it.
type Secret struct {
	name    unit.SecretName
	owner   Owner
	cluster *kube.Client
}

// Secret sends no request yet.
func (c *Clusters) Secret(name unit.SecretName, owner Owner) (Secret, error) {
	cluster, err := c.clients.Get(name.Context, func() (*kube.Client, error) { return kube.Connect(name.Context) })
	if err != nil {
		return Secret{}, finding.Errorf(CodeFailed, "no cluster is known for the Secret %s: %v", name, err).
			WithHint("set KUBECONFIG, and check publish.secret.context")
	}
	return Secret{name: name, owner: owner, cluster: cluster}, nil
}

// Cluster returns what tells the Secret's cluster from others.
func (s Secret) Cluster() string { return cmp.Or(s.cluster.Authority(), s.cluster.Server()) }

func (s Secret) api() kube.Resource[kube.Secret] { return s.cluster.Secrets(s.name.Namespace) }

// Exists reports whether the unit's own Secret is there.
func (s Secret) Exists(ctx context.Context) (bool, error) {
	stored, err := s.api().Get(ctx, s.name.Name)
	if kube.IsNotFound(err) {
		return false, nil
	}
	return err == nil && s.owner.owns(stored), s.explain("read", err)
}

// Check returns the error that Write would, and changes nothing.
func (s Secret) Check(ctx context.Context, outputs map[string]digest.Value) error {
	return s.write(ctx, s.api().DryRun(), outputs)
}

// Write makes the Secret hold these outputs, and no other key.
func (s Secret) Write(ctx context.Context, outputs map[string]digest.Value) error {
	return s.write(ctx, s.api(), outputs)
}

func (s Secret) write(ctx context.Context, api kube.Resource[kube.Secret], outputs map[string]digest.Value) error {
	data := map[string][]byte{}
	for name, value := range outputs {
		data[name] = []byte(value.Text())
	}
	for tries := 1; ; tries++ {
		stored, err := api.Get(ctx, s.name.Name)
		switch wanted := s.holding(stored, data); {
		case kube.IsNotFound(err):
			_, err = api.Create(ctx, wanted)
		case err != nil:
		case !s.owner.owns(stored):
			return s.foreign(stored)
		case !maps.EqualFunc(stored.Data, data, bytes.Equal) || !maps.Equal(stored.Annotations, wanted.Annotations):
			// Its resourceVersion makes this fail if it is no longer the Secret that was read.
			_, err = api.Update(ctx, s.name.Name, wanted)
		}
		if !kube.IsConflict(err) || tries == conflictTries {
			return s.explain("written", err)
		}
	}
}

// holding keeps the labels and annotations that others have added, such as those of a reloader.
func (s Secret) holding(secret kube.Secret, data map[string][]byte) kube.Secret {
	secret.Name, secret.Data = s.name.Name, data
	secret.Labels = merged(secret.Labels, map[string]string{kube.LabelManagedBy: kube.Manager})
	secret.Annotations = merged(secret.Annotations, map[string]string{annotationUnit: s.owner.name(), annotationIncarnation: string(s.owner.UID)})
	return secret
}

func merged(under, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

// Delete removes the Secret, if it is there and the unit's own.
func (s Secret) Delete(ctx context.Context) error {
	stored, err := s.api().Get(ctx, s.name.Name)
	if err == nil && s.owner.owns(stored) {
		err = s.api().Delete(ctx, stored.Meta)
	}
	if kube.IsNotFound(err) {
		return nil
	}
	return s.explain("deleted", err)
}

func (s Secret) foreign(stored kube.Secret) error {
	whose := "nyl did not make it"
	if other := stored.Annotations[annotationUnit]; other != "" && stored.Labels[kube.LabelManagedBy] == kube.Manager {
		whose = "it belongs to " + other
	}
	return finding.Errorf(CodeForeign, "the Secret %s is left as it is, because %s", s.name, whose).
		WithHint("give publish.secret another name, or delete that Secret if nothing needs it")
}

func (s Secret) explain(verb string, err error) error {
	if err == nil {
		return nil
	}
	hint := "check that the cluster at " + s.cluster.Server() + " is in reach"
	switch {
	case kube.IsNotFound(err):
		hint = "create the namespace " + s.name.Namespace
	case kube.IsRefusal(err):
		hint = "nyl needs the rights get, create, update and delete on Secrets in " + s.name.Namespace + ", and a Secret holds at most 1 MiB"
	}
	return finding.Errorf(CodeFailed, "the Secret %s can't be %s: %v", s.name, verb, err).WithHint("%s", hint)
}
