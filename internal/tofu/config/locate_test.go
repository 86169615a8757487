package config_test

import (
	"strings"
	"testing"

	"nyl/internal/driver"
	"nyl/internal/tofu/config"
)

func TestTheEnvironmentPlacesAState(t *testing.T) {
	// Each inner list spells one place, as fields | variables, and no two lists the same.
	for backend, places := range map[string][][]string{
		"http": {
			{`"backend": {"address": "http://h/a"} |`, `| TF_HTTP_ADDRESS=http://H:80/a/`, `"backendId": "x" | TF_HTTP_ADDRESS=http://h/a`, `"backend": {"address": "http://h/a"} | TF_HTTP_ADDRESS=http://h/b`},
			{`| TF_HTTP_ADDRESS=http://h/b`}, {`"backendId": "x" |`}, {`"backendId": "y" | CONSUL_HTTP_ADDR=h`},
		},
		"s3": {
			{`"backend": {"key": "k"} |`, `"backend": {"key": "k"} | AWS_ENDPOINT_URL_S3=https://s3.eu-west-1.amazonaws.com`},
			{
				`"backend": {"key": "k", "endpoints": {"s3": "https://a"}} | AWS_S3_ENDPOINT=https://b`, `"backend": {"key": "k"} | AWS_ENDPOINT_URL=https://a`,
				`"backend": {"key": "k"}, "backendId": "x" | AWS_ENDPOINT_URL_S3=https://a AWS_S3_ENDPOINT=https://b`, `"backend": {"key": "k"} | AWS_S3_ENDPOINT=a AWS_ENDPOINT_URL=b`,
			},
		},
		"pg": {
			{`"backend": {"conn_str": "postgres://db/x"} | PGHOST=other`, `"backendId": "x" | PG_CONN_STR=postgres://u@db:5432/x`, `"backendId": "y" | PGHOST=db PGDATABASE=x`, `"backend": {"conn_str": "host=db"} | PGUSER=x`},
			{`"backend": {"conn_str": "postgres://db/x", "schema_name": "s"} |`, `| PG_CONN_STR=postgres://db/x PG_SCHEMA_NAME=s`},
			{`"backendId": "x" | PG_SCHEMA_NAME=s`}, {`"backendId": "y" | PG_SCHEMA_NAME=s`},
			{`"backendId": "x" | PG_CONN_STR=postgres:///x`}, {`"backendId": "y" | PG_CONN_STR=postgres:///x`},
		},
		"kubernetes": {
			{`"backend": {"namespace": "n", "config_context": "c"} |`, `| KUBE_NAMESPACE=n KUBE_CTX=c`},
			{`"backend": {"host": "h"} |`, `"backendId": "x" | KUBE_HOST=https://h`},
			{`"backendId": "x" | KUBE_NAMESPACE=n`}, {`"backendId": "y" | KUBE_NAMESPACE=n`},
		},
		"consul":  {{`"backend": {"address": "h:8500"} |`, `| CONSUL_HTTP_ADDR=http://h:8500`}, {`|`}},
		"gcs":     {{`"backend": {"storage_custom_endpoint": "h"} |`, `| GOOGLE_STORAGE_CUSTOM_ENDPOINT=h`}, {`|`}},
		"azurerm": {{`"backend": {"environment": "china"} |`, `| ARM_ENVIRONMENT=china`}, {`|`, `| ARM_ENVIRONMENT=public`}},
	} {
		files := tree{"app/main.tf": backendBlock(backend, ""), "app/.terraform.lock.hcl": ""}
		placeOf := map[driver.Scope]int{}
		for i, spellings := range places {
			for j, spelling := range spellings {
				written, variables, _ := strings.Cut(spelling, "|")
				fields, env := spec(t, written), map[string]string{}
				for variable := range strings.FieldsSeq(variables) {
					name, value, _ := strings.Cut(variable, "=")
					env[name] = value
				}
				recorded, _ := inspect(t, config.OpenTofu, files, driver.InspectRequest{Fields: fields})
				if alone := config.OpenTofu.Locate(recorded, fields, nil); alone != recorded {
					t.Errorf("%s {%s}: with no variables, %s became %s", backend, written, recorded, alone)
				}
				scope := config.OpenTofu.Locate(recorded, fields, env)
				if earlier, seen := placeOf[scope]; seen != (j > 0) || seen && earlier != i {
					t.Errorf("%s %s: scope %s", backend, spelling, scope)
				}
				placeOf[scope] = i
			}
		}
	}
}
