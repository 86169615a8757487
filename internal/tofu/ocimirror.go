package tofu

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/finding"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/providercache"
)

// errNotInMirror is worded as the tools word it, so that the next source is asked.
var errNotInMirror = errors.New("the package is not available for that platform")

// ociHashes returns a package's zh hash, which is the digest of its layer in an
// OCI mirror. The `providers lock` of the supported versions can't ask one.
func ociHashes(ctx context.Context, method installationMethod, entry providercache.Provider, platform string) (providercache.Provider, error) {
	address := strings.Split(entry.Source, "/")
	var repository string
	if diagnostics := gohcl.DecodeExpression(method.Repository, &hcl.EvalContext{Variables: map[string]cty.Value{
		"hostname": cty.StringVal(address[0]), "namespace": cty.StringVal(address[1]), "type": cty.StringVal(address[2]),
	}}, &repository); diagnostics.HasErrors() {
		return entry, finding.Errorf(config.CodeLockFile, "the oci_mirror's repository_template can't be read: %v", diagnostics)
	}
	tag := repository + ":" + strings.ReplaceAll(entry.Version, "+", "_")
	layer, err := archiveDigest(ctx, tag, platform)
	if refusal, ok := errors.AsType[*transport.Error](err); ok && refusal.StatusCode == http.StatusNotFound {
		err = errNotInMirror
	}
	if err != nil {
		return entry, finding.Errorf(config.CodeLockFile, "the hash of %s for %s can't be read from %s: %v", entry.Source, platform, tag, err).
			WithHint("check that the mirror has that package; nyl signs in to it with Docker's credentials, and reads no oci_credentials block")
	}
	entry.Hashes = []string{providercache.ArchiveScheme + layer.Hex}
	return entry, nil
}

func archiveDigest(ctx context.Context, tag, platform string) (v1.Hash, error) {
	reference, err := name.NewTag(tag, name.StrictValidation)
	if err != nil {
		return v1.Hash{}, err
	}
	index, err := remote.Index(reference, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithTransport(httpsOnly{}))
	if err != nil {
		return v1.Hash{}, err
	}
	listed, err := index.IndexManifest()
	if err != nil {
		return v1.Hash{}, err
	}
	for _, target := range listed.Manifests {
		if target.ArtifactType != "application/vnd.opentofu.provider-target" || target.Platform == nil || target.Platform.OS+"_"+target.Platform.Architecture != platform {
			continue
		}
		image, err := index.Image(target.Digest)
		if err != nil {
			return v1.Hash{}, err
		}
		manifest, err := image.Manifest()
		if err != nil {
			return v1.Hash{}, err
		}
		for _, layer := range manifest.Layers {
			if layer.MediaType == "archive/zip" && layer.Digest.Algorithm == "sha256" {
				return layer.Digest, nil
			}
		}
	}
	return v1.Hash{}, errNotInMirror
}

// httpsOnly keeps the client from falling back on plain HTTP for a private address.
type httpsOnly struct{}

func (httpsOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" {
		return nil, fmt.Errorf("%s is not reached over HTTPS", request.URL.Host)
	}
	return remote.DefaultTransport.RoundTrip(request)
}
