// Package schema fetches a provider's schema, keeps it on disk, and cuts it down
// to some types. It reads only the outermost fields of the provider's answers,
// and leaves every field that it does not know as it is.
package schema

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"nyl/internal/tofu/relay/rpc"
)

// layout gives the numbers of an answer's fields, which protocols 5 and 6 share.
type layout struct {
	// typeMaps are the maps whose keys are the names of types.
	typeMaps    []protowire.Number
	diagnostics protowire.Number
}

var (
	// The maps are of resources, data sources, ephemeral resources, lists and actions.
	schemaLayout   = layout{typeMaps: []protowire.Number{2, 3, 8, 9, 11}, diagnostics: 4}
	identityLayout = layout{typeMaps: []protowire.Number{1}, diagnostics: 2}
)

const (
	capabilitiesField   = 6 // of the schema
	schemaOptionalField = 2 // of the capabilities
	keyField            = 1 // of a map's entry
	severityField       = 1 // of a diagnostic
	summaryField        = 2 // of a diagnostic

	severityError = 1
)

// Method names the call that returns the schema.
func Method(protocol int) string {
	if protocol == 5 {
		return "/tfplugin5.Provider/GetSchema"
	}
	return "/tfplugin6.Provider/GetProviderSchema"
}

// IdentityMethod names the call that returns the schemas of resource identities.
func IdentityMethod(protocol int) string {
	return fmt.Sprintf("/tfplugin%d.Provider/GetResourceIdentitySchemas", protocol)
}

// Schema is a provider's answers to Method and IdentityMethod.
type Schema struct {
	Protocol int
	Answer   []byte
	// HasIdentities is false for a provider that is older than IdentityMethod.
	HasIdentities bool
	Identities    []byte
}

// Fetch asks a provider for its schema. An answer that reports an error is refused.
func Fetch(ctx context.Context, provider http.RoundTripper, protocol int) (Schema, error) {
	answer, err := rpc.Call(ctx, provider, Method(protocol), nil)
	if err != nil {
		return Schema{}, err
	}
	identities, err := rpc.Call(ctx, provider, IdentityMethod(protocol), nil)
	if status, _ := errors.AsType[rpc.Status](err); err != nil && status.Code != rpc.Unimplemented {
		return Schema{}, err
	}
	s := Schema{Protocol: protocol, Answer: answer, HasIdentities: err == nil, Identities: identities}
	return s, errors.Join(schemaLayout.check(answer), identityLayout.check(identities))
}

// MustBeAsked reports whether each process of the provider must be asked for
// its schema before any other call. Older providers set themselves up in that call.
func (s Schema) MustBeAsked() bool {
	return find(find(s.Answer, capabilitiesField).bytes, schemaOptionalField).varint == 0
}

// Cut returns a copy that has only the wanted types, and the names of those it left out.
func (s Schema) Cut(wanted func(name string) bool) (Schema, map[string]bool) {
	omitted := map[string]bool{}
	s.Answer = schemaLayout.cut(s.Answer, wanted, omitted)
	s.Identities = identityLayout.cut(s.Identities, wanted, omitted)
	return s, omitted
}

func (l layout) cut(answer []byte, wanted func(string) bool, omitted map[string]bool) []byte {
	var kept []byte
	for f := range fields(answer) {
		if slices.Contains(l.typeMaps, f.number) {
			if name := string(find(f.bytes, keyField).bytes); !wanted(name) {
				omitted[name] = true
				continue
			}
		}
		kept = append(kept, f.encoded...)
	}
	return kept
}

func (l layout) check(answer []byte) error {
	read := 0
	for f := range fields(answer) {
		if read += len(f.encoded); f.number == l.diagnostics && find(f.bytes, severityField).varint == severityError {
			return fmt.Errorf("the provider reports an error: %s", find(f.bytes, summaryField).bytes)
		}
	}
	if read != len(answer) {
		return errors.New("the answer is not a protocol buffer")
	}
	return nil
}
