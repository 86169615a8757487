package config_test

import (
	"testing"

	"nyl/internal/driver"
	"nyl/internal/tofu/config"
)

func TestOnePlaceHasOneScope(t *testing.T) {
	// Each inner list spells one place, and no two lists the same.
	for backend, places := range map[string][][]string{
		"local": {
			{`"backend": {"path": "/s/w/terraform.tfstate"}`, `"backend": {"path": "/s//x/../w/terraform.tfstate"}`, `"backend": {"workspace_dir": "/s/", "path": "/unused"}, "workspace": "w"`},
			{`"backend": {"path": "{{ project.stateDir }}/a"}`, `"backend": {"path": "{{ project.stateDir }}//./a"}`},
			{`"backend": {"path": "{{ project.stateDir }}/../a"}`},
			{`"backend": {"path": "{{ project.stateDir }}/a"}, "backendId": "other"`},
		},
		"s3": {
			{`"backend": {"bucket": "b", "key": "k"}`, `"backend": {"bucket": "b", "key": "k", "encrypt": true, "region": "r", "workspace_key_prefix": "p", "endpoint": "s3.eu-west-1.amazonaws.com"}`},
			{`"backend": {"bucket": "b", "key": "k"}, "workspace": "w"`, `"backend": {"bucket": "b", "key": "env:/w/k"}`},
			{`"backend": {"bucket": "b", "key": "k", "workspace_key_prefix": "p"}, "workspace": "w"`},
			{`"backend": {"bucket": "b", "key": "k", "endpoint": "https://Minio:443/"}`, `"backend": {"bucket": "b", "key": "k", "endpoints": {"s3": "https://minio"}}`},
		},
		"gcs":     {{`"backend": {"bucket": "b", "prefix": "p/"}`, `"backend": {"bucket": "b", "prefix": "/p"}`}, {`"backend": {"bucket": "b", "prefix": "p"}, "workspace": "w"`}},
		"azurerm": {{`"backend": {"key": "k"}`, `"backend": {"key": "k", "environment": "public", "resource_group_name": "g"}`}, {`"backend": {"key": "k"}, "workspace": "w"`}},
		"pg": {
			{`"backend": {"conn_str": "postgres://a@db/x?sslmode=disable"}`, `"backend": {"conn_str": "host=DB port=5432 dbname='x' user=b", "schema_name": "terraform_remote_state"}`},
			{`"backend": {"conn_str": "postgres://db/y"}`}, {`"backend": {"conn_str": "postgres://db/x", "schema_name": "s"}`}, {``}, {`"workspace": "w"`},
		},
		"kubernetes": {{`"backend": {"secret_suffix": "s"}`, `"backend": {"secret_suffix": "s", "namespace": "default", "config_path": "/k"}`}, {`"backend": {"secret_suffix": "s", "namespace": "n"}`}},
		"http":       {{`"backend": {"address": "http://h/a"}`, `"backend": {"address": "http://H:80/a/", "lock_address": "http://h/l"}`}, {`"backend": {"address": "http://h/a?id=1"}`}},
		"consul":     {{`"backend": {"path": "a"}`, `"backend": {"path": "/a", "gzip": true}`}, {`"backend": {"path": "a"}, "workspace": "w"`}},
		"cos":        {{`"backend": {"bucket": "b"}`, `"backend": {"bucket": "b", "key": "terraform.tfstate"}`}, {`"backend": {"bucket": "b"}, "workspace": "w"`}},
		"oss":        {{`"backend": {"bucket": "b"}`, `"backend": {"bucket": "b", "prefix": "env:"}`}, {`"backend": {"bucket": "b", "prefix": "p"}`}},
		"oci":        {{`"backend": {"bucket": "b"}`, `"backend": {"bucket": "b", "auth": "APIKey"}`}, {`"backend": {"bucket": "b"}, "workspace": "w"`}},
		"novel":      {{`"backend": {"a": 1, "b": [true]}`, `"backend": {"b": [true], "a": 1.0, "c": null}`}, {`"backend": {"a": 2, "b": [true]}`}},
	} {
		files := tree{"app/main.tf": backendBlock(backend, ""), "app/.terraform.lock.hcl": ""}
		placeOf := map[driver.Scope]int{}
		for i, spellings := range places {
			for j, fields := range spellings {
				request := driver.InspectRequest{Fields: spec(t, fields)}
				scope, faults := inspect(t, config.OpenTofu, files, request)
				other, _ := inspect(t, config.Terraform, files, request)
				if earlier, seen := placeOf[scope]; len(faults) > 0 || scope != other || scope.Type != backend || seen != (j > 0) || seen && earlier != i {
					t.Errorf("%s {%s}: scope %s, findings %v", backend, fields, scope, faults)
				}
				placeOf[scope] = i
			}
		}
	}
}
