package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Object is one of the kinds that nyl knows.
type Object interface{ Secret | Job | Pod | Event }

// Resource is the objects of one kind in one namespace.
type Resource[T Object] struct {
	client *Client
	path   string
	dryRun bool
}

// Secrets returns a namespace's Secrets.
func (c *Client) Secrets(namespace string) Resource[Secret] {
	return Resource[Secret]{client: c, path: pathOf("api/v1", namespace, "secrets")}
}

// Jobs returns a namespace's Jobs.
func (c *Client) Jobs(namespace string) Resource[Job] {
	return Resource[Job]{client: c, path: pathOf("apis/batch/v1", namespace, "jobs")}
}

// Pods returns a namespace's pods.
func (c *Client) Pods(namespace string) Resource[Pod] {
	return Resource[Pod]{client: c, path: pathOf("api/v1", namespace, "pods")}
}

// Events returns a namespace's events.
func (c *Client) Events(namespace string) Resource[Event] {
	return Resource[Event]{client: c, path: pathOf("api/v1", namespace, "events")}
}

func pathOf(group, namespace, resource string) string {
	return "/" + group + "/namespaces/" + url.PathEscape(namespace) + "/" + resource
}

func (r Resource[T]) pathTo(name string) string { return r.path + "/" + url.PathEscape(name) }

// DryRun returns a resource whose writes the cluster judges and does not carry out.
func (r Resource[T]) DryRun() Resource[T] {
	r.dryRun = true
	return r
}

// Get returns one object.
func (r Resource[T]) Get(ctx context.Context, name string) (T, error) {
	return decode[T](r.client.do(ctx, request{method: http.MethodGet, path: r.pathTo(name)}))
}

// Create returns the object as the cluster stored it.
func (r Resource[T]) Create(ctx context.Context, object T) (T, error) {
	return r.write(ctx, http.MethodPost, r.path, object)
}

// Update replaces an object. If it has a ResourceVersion, that must still be the stored one.
func (r Resource[T]) Update(ctx context.Context, name string, object T) (T, error) {
	return r.write(ctx, http.MethodPut, r.pathTo(name), object)
}

func (r Resource[T]) write(ctx context.Context, method, path string, object T) (T, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return object, err
	}
	// A misspelt field would otherwise be dropped in silence.
	query := url.Values{"fieldManager": {"nyl"}, "fieldValidation": {"Strict"}}
	if r.dryRun {
		query.Set("dryRun", "All")
	}
	return decode[T](r.client.do(ctx, request{method: method, path: path, query: query, body: body}))
}

// Delete removes an object and what it owns. If the metadata has a UID or a ResourceVersion, the
// stored object must have the same. An object that is gone already is no error.
func (r Resource[T]) Delete(ctx context.Context, object Meta) error {
	type preconditions struct {
		UID             string `json:"uid,omitempty"`
		ResourceVersion string `json:"resourceVersion,omitempty"`
	}
	options := struct {
		// Without it, a Job's pod would run on.
		PropagationPolicy string        `json:"propagationPolicy"`
		Preconditions     preconditions `json:"preconditions,omitzero"`
		DryRun            []string      `json:"dryRun,omitempty"`
	}{PropagationPolicy: "Background", Preconditions: preconditions{object.UID, object.ResourceVersion}}
	if r.dryRun {
		options.DryRun = []string{"All"}
	}
	body, err := json.Marshal(options)
	if err != nil {
		return err
	}
	if _, err = r.client.do(ctx, request{method: http.MethodDelete, path: r.pathTo(object.Name), body: body}); IsNotFound(err) {
		return nil
	}
	return err
}

// Selector picks the objects that have all these labels and fields.
type Selector struct {
	Labels, Fields map[string]string
	// MetadataOnly leaves out all else, such as the data of Secrets.
	MetadataOnly bool
}

func (s Selector) query() url.Values {
	query := url.Values{}
	for parameter, wanted := range map[string]map[string]string{"labelSelector": s.Labels, "fieldSelector": s.Fields} {
		var terms []string
		for _, name := range slices.Sorted(maps.Keys(wanted)) {
			terms = append(terms, name+"="+wanted[name])
		}
		if terms != nil {
			query.Set(parameter, strings.Join(terms, ","))
		}
	}
	return query
}

// List is objects, and the version from which a watch goes on.
type List[T Object] struct {
	Items    []T `json:"items"`
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
}

// List returns the selected objects.
func (r Resource[T]) List(ctx context.Context, s Selector) (List[T], error) {
	sent := request{method: http.MethodGet, path: r.path, query: s.query()}
	if s.MetadataOnly {
		sent.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	}
	return decode[List[T]](r.client.do(ctx, sent))
}

// Change is an object that was added, modified or deleted.
type Change[T Object] struct {
	Object  T
	Deleted bool
}

// Watch passes on each change after a list's version. It returns nil when the cluster
// ends the watch, as it does now and then: the caller then lists again.
func (r Resource[T]) Watch(ctx context.Context, s Selector, version string, changed func(Change[T])) error {
	query := s.query()
	query.Set("watch", "true")
	query.Set("resourceVersion", version)
	var body io.ReadCloser
	err := whileThrottled(ctx, func() (err error) {
		body, err = r.client.open(ctx, request{method: http.MethodGet, path: r.path, query: query})
		return err
	})
	if err != nil {
		return err
	}
	defer body.Close()
	for lines := json.NewDecoder(body); ; {
		var line struct {
			Type   string          `json:"type"`
			Object json.RawMessage `json:"object"`
		}
		// An ERROR says that the version is too old to go on from.
		if err := lines.Decode(&line); errors.Is(err, io.EOF) || line.Type == "ERROR" {
			return nil
		} else if err != nil {
			return err
		}
		object, err := decode[T](line.Object, nil)
		if err != nil {
			return err
		}
		changed(Change[T]{Object: object, Deleted: line.Type == "DELETED"})
	}
}

func decode[T any](answer []byte, err error) (T, error) {
	var decoded T
	if err != nil {
		return decoded, err
	}
	if err := json.Unmarshal(answer, &decoded); err != nil {
		return decoded, fmt.Errorf("the cluster's answer can't be read: %w", err)
	}
	return decoded, nil
}
