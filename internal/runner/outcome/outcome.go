// Package outcome keeps how an attempt ended in Kubernetes Secrets, which outlast
// both its pod and the nyl that ran it. They have no owner and can't be changed,
// and writing them takes only the right to create Secrets.
package outcome

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"nyl/internal/driver"
	"nyl/internal/kube"
	"nyl/internal/lifecycle"
	"nyl/internal/runner"
)

const (
	secretType         = "gitops.nyl/outcome"
	annotationParts    = "gitops.nyl/parts"
	annotationChecksum = "gitops.nyl/sha256"
	dataKey            = "part"
	// partSize keeps a Secret under the limit of 1 MiB.
	partSize = 900 << 10
)

// stored is the first line of the joined parts. A rescued state follows it. Another version of nyl may read it.
type stored struct {
	Outcome    driver.Outcome  `json:"outcome"`
	Failure    *driver.Failure `json:"failure,omitempty"`
	NotStarted bool            `json:"notStarted,omitempty"`
	At         time.Time       `json:"at"`
}

// Store is the Secrets of one Job.
type Store struct {
	Secrets kube.Resource[kube.Secret]
	// Job gives them its name, its labels and its annotations. They are found by those labels.
	Job kube.Meta
}

func (s Store) partName(i int) string { return fmt.Sprintf("%s-%03d", s.Job.Name, i) }

// Try finds out whether the cluster would take a result, and stores nothing.
func (s Store) Try(ctx context.Context) error {
	s.Secrets = s.Secrets.DryRun()
	return s.Save(ctx, runner.Result{})
}

// Save stores a result. After a failure it may be called again with the same one.
func (s Store) Save(ctx context.Context, result runner.Result) error {
	end := result.End
	line, err := json.Marshal(stored{Outcome: end.Outcome, Failure: end.Failure, NotStarted: end.NotStarted, At: end.At})
	if err != nil {
		return err
	}
	whole := slices.Concat(line, []byte("\n"), result.Rescued)
	parts := slices.Collect(slices.Chunk(whole, partSize))
	annotations := map[string]string{annotationParts: strconv.Itoa(len(parts)), annotationChecksum: checksum(whole)}
	maps.Copy(annotations, s.Job.Annotations)
	for i, part := range parts {
		_, err := s.Secrets.Create(ctx, kube.Secret{
			Meta: kube.Meta{Name: s.partName(i), Labels: s.Job.Labels, Annotations: annotations},
			Type: secretType, Immutable: true, Data: map[string][]byte{dataKey: part},
		})
		if err != nil && !kube.IsConflict(err) {
			return err
		}
	}
	return nil
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (s Store) list(ctx context.Context, metadataOnly bool) ([]kube.Secret, error) {
	found, err := s.Secrets.List(ctx, kube.Selector{
		Labels: s.Job.Labels, Fields: map[string]string{"type": secretType}, MetadataOnly: metadataOnly,
	})
	return found.Items, err
}

// Load returns the result, or nil while not all of it is there.
func (s Store) Load(ctx context.Context) (*runner.Result, error) {
	found, err := s.list(ctx, false)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	count, _ := strconv.Atoi(found[0].Annotations[annotationParts]) // without it, the checksum fails
	var whole []byte
	for i := range count {
		at := slices.IndexFunc(found, func(part kube.Secret) bool { return part.Name == s.partName(i) })
		if at < 0 {
			return nil, nil
		}
		whole = append(whole, found[at].Data[dataKey]...)
	}
	line, rescued, _ := bytes.Cut(whole, []byte("\n"))
	var end stored
	if checksum(whole) != found[0].Annotations[annotationChecksum] || json.Unmarshal(line, &end) != nil {
		return nil, fmt.Errorf("the Secrets %s-* are damaged", s.Job.Name)
	}
	result := &runner.Result{End: lifecycle.End{Outcome: end.Outcome, Failure: end.Failure, NotStarted: end.NotStarted, At: end.At}}
	if len(rescued) > 0 {
		result.Rescued = rescued
	}
	return result, nil
}

// Remove deletes the Secrets.
func (s Store) Remove(ctx context.Context) error {
	found, err := s.list(ctx, true)
	for _, part := range found {
		if err == nil {
			err = s.Secrets.Delete(ctx, part.Meta)
		}
	}
	return err
}
