package config

import (
	"cmp"
	"net/url"
	"path"
	"strconv"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/lazy"
)

// place is a backend's settings and a workspace: all that locates a state.
type place struct {
	settings  digest.Value
	workspace string
}

// locators give the address of a state in each backend that nyl knows. Where a
// workspace becomes part of an object's name the address is that name, so that
// a unit which spells it out is seen to share it.
var locators = map[string]func(place) string{
	"local":      place.local,
	"s3":         place.s3,
	"gcs":        place.gcs,
	"azurerm":    place.azurerm,
	"pg":         place.pg,
	"kubernetes": place.kubernetes,
	"http":       place.http,
	"consul":     place.consul,
	"cos":        place.cos,
	"oss":        place.oss,
	"oci":        place.oci,
}

// ScopeOf returns the address of a state. It is the same for both tools.
func ScopeOf(backendType string, settings digest.Value, workspace, backendID string) driver.Scope {
	locate, ok := locators[backendType]
	if !ok {
		locate = place.unknown
	}
	return driver.Scope{Type: backendType, Address: locate(place{settings, workspace}) + detail("backendId", backendID)}
}

// detail is a further part of an address, or nothing.
func detail(name, value string) string {
	if value == "" {
		return ""
	}
	return " " + name + "=" + strconv.Quote(value)
}

func (p place) get(name string) string { return text(p.settings.Field(name)) }

func (p place) named() bool { return p.workspace != DefaultWorkspace }

// suffixed appends the workspace to a name, unless it is the default one.
func (p place) suffixed(name, separator string) string {
	if p.named() {
		return name + separator + p.workspace
	}
	return name
}

func (p place) local() string {
	if p.named() {
		return cleanStatePath(cmp.Or(p.get("workspace_dir"), "terraform.tfstate.d") + "/" + p.workspace + "/terraform.tfstate")
	}
	return cleanStatePath(cmp.Or(p.get("path"), "terraform.tfstate"))
}

// cleanStatePath keeps a .. from swallowing the state folder's placeholder.
func cleanStatePath(name string) string {
	if rest, ok := strings.CutPrefix(name, driver.StateDirPlaceholder+"/"); ok {
		return driver.StateDirPlaceholder + "/" + path.Clean("./"+rest)
	}
	return path.Clean(name)
}

func (p place) s3() string {
	key := p.get("key")
	if p.named() {
		prefix := "env:"
		if given := p.settings.Field("workspace_key_prefix"); !given.IsZero() {
			prefix = given.Text()
		}
		key = path.Join(prefix, p.workspace, key)
	}
	endpoint := endpoint(cmp.Or(text(p.settings.Field("endpoints").Field("s3")), p.get("endpoint")))
	if strings.HasSuffix(endpoint, ".amazonaws.com") {
		endpoint = "" // all of AWS's own endpoints lead to the same buckets
	}
	return path.Join(p.get("bucket"), key) + detail("endpoint", endpoint)
}

func (p place) gcs() string {
	return path.Join(p.get("bucket"), p.get("prefix"), p.workspace+".tfstate") + detail("endpoint", endpoint(p.get("storage_custom_endpoint")))
}

func (p place) azurerm() string {
	cloud := strings.ToLower(p.get("environment"))
	if cloud == "public" {
		cloud = ""
	}
	return path.Join(p.get("storage_account_name"), p.get("container_name"), p.suffixed(p.get("key"), "env:")) +
		detail("environment", cloud) + detail("metadata_host", endpoint(p.get("metadata_host")))
}

func (p place) pg() string {
	table := cmp.Or(p.get("schema_name"), "terraform_remote_state") + "." + cmp.Or(p.get("table_name"), "states")
	return table + "/" + p.workspace + detail("database", database(p.get("conn_str")))
}

var connectionKeyword = lazy.Regexp(`(\w+)\s*=\s*('[^']*'|\S*)`)

// database reduces either form of connection string to host:port/name.
func database(connection string) string {
	if connection == "" {
		return ""
	}
	parts := connectionParts(connection)
	return strings.ToLower(cmp.Or(parts["host"], "localhost")) + ":" + cmp.Or(parts["port"], "5432") + "/" + cmp.Or(parts["dbname"], parts["user"])
}

// connectionParts returns the keywords of either form of connection string.
func connectionParts(connection string) map[string]string {
	parts := map[string]string{}
	if u, err := url.Parse(connection); err == nil && strings.HasPrefix(u.Scheme, "postgres") {
		parts = map[string]string{"host": u.Hostname(), "port": u.Port(), "dbname": strings.TrimPrefix(u.Path, "/"), "user": u.User.Username()}
		for name, values := range u.Query() {
			parts[name] = values[0]
		}
	} else {
		for _, pair := range connectionKeyword().FindAllStringSubmatch(connection, -1) {
			parts[pair[1]] = strings.Trim(pair[2], "'")
		}
	}
	return parts
}

// kubernetes leaves out the kubeconfig's path: it differs between machines, not between states.
func (p place) kubernetes() string {
	return cmp.Or(p.get("namespace"), "default") + "/tfstate-" + p.workspace + "-" + p.get("secret_suffix") +
		detail("host", endpoint(p.get("host"))) + detail("context", cmp.Or(p.get("config_context_cluster"), p.get("config_context")))
}

func (p place) http() string { return p.suffixed(endpoint(p.get("address")), " workspace=") }

func (p place) consul() string {
	return p.suffixed(strings.Trim(path.Clean("/"+p.get("path")), "/"), "-env:") +
		detail("address", endpoint(p.get("address"))) + detail("datacenter", p.get("datacenter"))
}

// prefixed is the object's name in the backends that put a named workspace between prefix and key.
func (p place) prefixed(defaultPrefix string) string {
	return path.Join(p.get("bucket"), p.suffixed(cmp.Or(p.get("prefix"), defaultPrefix), "/"), cmp.Or(p.get("key"), "terraform.tfstate"))
}

func (p place) cos() string { return p.prefixed("") + detail("region", p.get("region")) }

func (p place) oss() string { return p.prefixed("env:") }

func (p place) oci() string {
	key := cmp.Or(p.get("key"), "terraform.tfstate")
	if p.named() {
		key = path.Join(cmp.Or(p.get("workspace_key_prefix"), "tf-state-env"), p.workspace, key)
	}
	return path.Join(p.get("namespace"), p.get("bucket"), key) + detail("region", p.get("region"))
}

func (p place) unknown() string {
	return p.suffixed(withoutEmpty(p.settings.Map()).String(), " workspace=")
}

// endpoint gives a server's address one spelling: no scheme, user, default port or last slash.
func endpoint(address string) string {
	if address != "" && !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	host := strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	canonical := host + strings.TrimSuffix(path.Clean("/"+u.EscapedPath()), "/")
	if query := u.Query().Encode(); query != "" {
		canonical += "?" + query
	}
	return canonical
}
