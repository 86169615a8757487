package config

import (
	"cmp"
	"fmt"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
)

var _ driver.Locator = Tool{}

// fallback is a backend setting that the backend takes from the environment when it is not given.
type fallback struct {
	setting string
	// variables are in the order in which the backend tries them.
	variables []string
	// namesServer says that the setting tells which server holds the state.
	namesServer bool
}

// fallbacks holds, for each backend, those that are part of a state's address.
var fallbacks = map[string][]fallback{
	"http":   {{"address", []string{"TF_HTTP_ADDRESS"}, true}},
	"consul": {{"address", []string{"CONSUL_HTTP_ADDR"}, true}},
	"s3":     {{"endpoint", []string{"AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL"}, true}},
	"gcs":    {{"storage_custom_endpoint", []string{"GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"}, true}},
	"cos":    {{"region", []string{"TENCENTCLOUD_REGION"}, true}},
	"azurerm": {
		{"environment", []string{"ARM_ENVIRONMENT"}, true},
		{"metadata_host", []string{"ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST"}, true},
	},
	"pg": {
		{"conn_str", []string{"PG_CONN_STR"}, true},
		{"schema_name", []string{"PG_SCHEMA_NAME"}, false},
		{"table_name", []string{"PG_TABLE_NAME"}, false},
	},
	// The names of a context and of a cluster mean something only within one kubeconfig.
	"kubernetes": {
		{"host", []string{"KUBE_HOST"}, true},
		{"namespace", []string{"KUBE_NAMESPACE"}, false},
		{"config_context", []string{"KUBE_CTX"}, false},
		{"config_context_cluster", []string{"KUBE_CTX_CLUSTER"}, false},
	},
}

// Locate implements driver.Locator. A backendId stands for a server that the
// backend's settings don't show, so it is dropped once env names that server.
func (t Tool) Locate(scope driver.Scope, fields digest.Value, env map[string]string) driver.Scope {
	spec, faults := parse(fields)
	if faults != nil || scope != ScopeOf(scope.Type, spec.Backend, spec.Workspace, spec.BackendID) {
		return scope // the fields are faulty, or lack a setting of the module; Inspect reports both
	}
	settings, backendID := spec.Backend, spec.BackendID
	if scope.Type == "s3" && text(settings.Field("endpoints").Field("s3")) != "" {
		return scope
	}
	for _, f := range fallbacks[scope.Type] {
		for _, variable := range f.variables {
			if env[variable] == "" || text(settings.Field(f.setting)) != "" {
				continue
			}
			settings = settings.With(f.setting, digest.String(env[variable]))
			if f.namesServer && (scope.Type != "pg" || connectionParts(env[variable])["host"] != "") {
				backendID = ""
			}
		}
	}
	if scope.Type == "pg" {
		connection, namedServer := completeConnection(text(settings.Field("conn_str")), env)
		if settings = settings.With("conn_str", digest.String(connection)); namedServer {
			backendID = ""
		}
	}
	return ScopeOf(scope.Type, settings, spec.Workspace, backendID)
}

// completeConnection fills the gaps of a connection string from PostgreSQL's own
// variables, and reports whether they gave the host.
func completeConnection(connection string, env map[string]string) (completed string, gaveHost bool) {
	given := connectionParts(connection)
	var pairs []string
	for _, part := range [][2]string{{"host", "PGHOST"}, {"port", "PGPORT"}, {"dbname", "PGDATABASE"}, {"user", "PGUSER"}} {
		if value := cmp.Or(given[part[0]], env[part[1]]); value != "" {
			pairs = append(pairs, fmt.Sprintf("%s='%s'", part[0], value))
		}
	}
	return cmp.Or(strings.Join(pairs, " "), connection), given["host"] == "" && env["PGHOST"] != ""
}
