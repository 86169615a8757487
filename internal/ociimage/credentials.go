package ociimage

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

const configName = "config.json"

// credentials holds the logins of registryAuth, by hostOf.
type credentials map[string]authn.Basic

func newCredentials(logins map[string]login, secrets map[string]string) credentials {
	c := credentials{}
	for host, login := range logins {
		c[hostOf(host)] = authn.Basic{Username: secrets[login.UsernameSecret], Password: secrets[login.PasswordSecret]}
	}
	return c
}

// hostOf gives a registry one name, however a configuration spells it.
func hostOf(key string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
	if host == "docker.io" || host == "registry-1.docker.io" {
		return name.DefaultRegistry
	}
	return host
}

func encodeBasic(credential authn.Basic) string {
	return base64.StdEncoding.EncodeToString([]byte(credential.Username + ":" + credential.Password))
}

// Resolve makes credentials an authn.Keychain, which falls back on the user's own logins.
func (c credentials) Resolve(resource authn.Resource) (authn.Authenticator, error) {
	if credential, ok := c[hostOf(resource.RegistryStr())]; ok {
		return &credential, nil
	}
	return authn.DefaultKeychain.Resolve(resource)
}

// configure makes dir a private Docker configuration: the user's own, with the
// credentials laid over it. It returns the variables that point an engine there,
// or none if the user's will do as it is.
func (c credentials) configure(e engine, dir string) ([]string, error) {
	// buildah and podman fail where DOCKER_CONFIG names a folder without the file.
	if len(c) == 0 && (e == docker || os.Getenv("DOCKER_CONFIG") == "") {
		return nil, nil
	}
	config, err := readConfig(configFiles(e))
	if err != nil {
		return nil, err
	}
	if err := linkFolder(userConfigDir(), dir); err != nil {
		return nil, err
	}
	file := filepath.Join(dir, configName)
	if err := os.WriteFile(file, c.layOver(config, e).AppendJSON(nil), 0o600); err != nil {
		return nil, err
	}
	return []string{"DOCKER_CONFIG=" + dir, "REGISTRY_AUTH_FILE=" + file}, nil
}

// layOver adds the credentials, and takes away whatever would be preferred to them.
func (c credentials) layOver(config digest.Value, e engine) digest.Value {
	auths, helpers := config.Field("auths").Map(), config.Field("credHelpers").Map()
	for _, entries := range []map[string]digest.Value{auths, helpers} {
		for key := range entries {
			if _, ours := c[hostOf(key)]; ours {
				delete(entries, key)
			}
		}
	}
	for host, credential := range c {
		if host == name.DefaultRegistry {
			host = authn.DefaultAuthKey
		}
		auths[host] = digest.Object(map[string]digest.Value{"auth": digest.String(encodeBasic(credential))})
		if e == docker {
			// An empty helper sends docker to the file for this host, and leaves the
			// others to credsStore. buildah would try to run it, and has no credsStore.
			helpers[host] = digest.String("")
		}
	}
	return config.With("auths", digest.Object(auths)).With("credHelpers", digest.Object(helpers))
}

func userConfigDir() string {
	return cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(os.Getenv("HOME"), ".docker"))
}

// configFiles lists where an engine looks for logins, in its order.
func configFiles(e engine) []string {
	dockers := filepath.Join(userConfigDir(), configName)
	switch own := os.Getenv("REGISTRY_AUTH_FILE"); {
	case e != docker && own != "":
		return []string{own}
	case e == docker || os.Getenv("DOCKER_CONFIG") != "":
		return []string{dockers}
	}
	session := fmt.Sprintf("/run/containers/%d/auth.json", os.Getuid())
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir != "" {
		session = filepath.Join(dir, "containers", "auth.json")
	}
	return []string{session, filepath.Join(os.Getenv("HOME"), ".config", "containers", "auth.json"), dockers}
}

// readConfig reads the first of the files that has content.
func readConfig(files []string) (digest.Value, error) {
	for _, file := range files {
		content, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) || err == nil && len(content) == 0 {
			continue
		}
		// A parser's error would quote the file, which holds passwords.
		config, _ := digest.Parse(content)
		if config.Type() != digest.TypeObject {
			return digest.Value{}, finding.Errorf(CodeEngine, "%s can't be read as a JSON object", file).
				WithHint("mend or remove it; it holds your own logins to registries")
		}
		return config, nil
	}
	return digest.Value{}, nil
}

// linkFolder fills a new private folder with links to all of the user's but its
// configuration file, so that contexts, builders and plugins go on working.
func linkFolder(users, private string) error {
	if err := os.Mkdir(private, 0o700); err != nil {
		return err
	}
	users, err := filepath.Abs(users)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(users)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == configName {
			continue
		}
		if err := os.Symlink(filepath.Join(users, entry.Name()), filepath.Join(private, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}
