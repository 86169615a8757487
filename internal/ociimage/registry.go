package ociimage

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

// registry is nyl's own view of one repository, apart from any engine's.
type registry struct {
	repository name.Repository
	keychain   authn.Keychain
}

func newRegistry(written string, keychain authn.Keychain) (registry, error) {
	repository, err := name.NewRepository(written)
	if err == nil && isLoopback(repository.RegistryStr()) {
		repository, err = name.NewRepository(written, name.Insecure)
	}
	return registry{repository: repository, keychain: keychain}, err
}

func (r registry) options(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx), remote.WithAuthFromKeychain(r.keychain), remote.WithTransport(tlsOnly{remote.DefaultTransport}),
	}
}

// holds reports whether the repository has a manifest. A registry that can't be
// asked is an error, never a missing image.
func (r registry) holds(ctx context.Context, manifest digest.Digest) (bool, error) {
	_, err := remote.Get(r.repository.Digest(string(manifest)), r.options(ctx)...)
	if answer, ok := errors.AsType[*transport.Error](err); ok && isManifestAbsent(answer) {
		return false, nil
	}
	return err == nil, r.failed("look up "+string(manifest), err)
}

// isManifestAbsent tells the registry's own word from a 404 of whatever stands in its place.
func isManifestAbsent(answer *transport.Error) bool {
	return answer.StatusCode == http.StatusNotFound && len(answer.Errors) > 0
}

// confirm fetches a manifest by its digest, which fails for an image id, and
// returns it with the platforms that it serves.
func (r registry) confirm(ctx context.Context, pushed digest.Digest) (*remote.Descriptor, []string, error) {
	var platforms []string
	manifest, err := remote.Get(r.repository.Digest(string(pushed)), r.options(ctx)...)
	if err == nil {
		platforms, err = platformsOf(manifest)
	}
	return manifest, asSet(platforms), r.failed("confirm the push of "+string(pushed), err)
}

func platformsOf(manifest *remote.Descriptor) ([]string, error) {
	if !manifest.MediaType.IsIndex() {
		image, err := manifest.Image()
		if err != nil {
			return nil, err
		}
		config, err := image.ConfigFile()
		if err != nil || config.Platform() == nil {
			return nil, err
		}
		return []string{config.Platform().String()}, nil
	}
	index, err := manifest.ImageIndex()
	if err != nil {
		return nil, err
	}
	list, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	var platforms []string
	for _, entry := range list.Manifests {
		// An attestation is listed under an unknown platform.
		if entry.Platform != nil && entry.Platform.OS != "unknown" {
			platforms = append(platforms, entry.Platform.String())
		}
	}
	return platforms, nil
}

func (r registry) failed(action string, err error) error {
	if err == nil {
		return nil
	}
	hint := "check that the registry can be reached; name a private CA's certificate by SSL_CERT_FILE"
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		hint = "see what the registry answered; the next run tries again"
		if answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden {
			hint = fmt.Sprintf("give a login for %s under registryAuth, or check the one given", r.repository.RegistryStr())
		}
	}
	return finding.Errorf(CodeRegistry, "can't %s in %s: %v", action, r.repository, err).WithHint("%s", hint).InField("/repository")
}

// tlsOnly keeps plain HTTP to this machine. The library would also fall back on
// it for private networks, and send the password along.
type tlsOnly struct{ next http.RoundTripper }

func (t tlsOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !isLoopback(request.URL.Host) {
		return nil, errors.New("plain HTTP is only for a registry on loopback")
	}
	return t.next.RoundTrip(request)
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
