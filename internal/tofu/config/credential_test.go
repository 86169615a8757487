package config_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"nyl/internal/tofu/config"
)

func TestCredentialsInAProviderConfig(t *testing.T) {
	const key = "-----BEGIN RSA PRIVATE KEY-----\ncanary\n-----END RSA PRIVATE KEY-----\n"
	inBase64 := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for refused, settings := range map[bool][]string{
		true: {
			`grafana "auth": "admin:canary"`,
			`grafana "auth": "glsa_canary"`,
			fmt.Sprintf(`github "app_auth": {"id": "1", "pem_file": %q}`, key),
			fmt.Sprintf(`postgresql "clientcert": {"key": %q}`, key),
			fmt.Sprintf(`aws "default_tags": {"tags": {"note": %q}}`, key),
			fmt.Sprintf(`talos "identity": %q`, inBase64(key)),
			fmt.Sprintf(`fabric "client_certificate": %q`, inBase64("\x30\x82\x09\x61\x02\x01\x03\x30\x82\x09\x27")),
			`azurerm "client_certificate": "canary"`,
			`azuread "client_certificate": "canary"`,
			`kubernetes "exec": {"args": ["get-token", "--client-secret", "canary"]}`,
			`helm "kubernetes": {"exec": [{"args": ["--oidc-client-secret=canary"]}]}`,
			`kubernetes "exec": {"args": ["-c", "AWS_SECRET_ACCESS_KEY=canary aws eks get-token"]}`,
			`vault "headers": [{"name": "Authorization", "value": "canary"}]`,
			`docker "registry_auth": [{"config_file_content": "{\"auths\": {\"r\": {\"auth\": \"canary\"}}}"}]`,
			`mssql "connection_string": "Server=db;Pwd={can;ary}"`,
		},
		false: {
			`kubernetes "config_context_auth_info": "admin"`,
			`kubernetes "client_certificate": "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----"`,
			`kubernetes "exec": {"args": ["eks", "get-token", "--cluster-name", "main", "--token-cache-storage", "keyring", "--client-key", "/etc/tls/key"]}`,
			`kubernetes "exec": {"args": ["-c", "login --password-stdin --client-secret \"$SECRET\" --use-token x"]}`,
			`postgresql "require_auth": "scram-sha-256", "aws_rds_iam_auth": "true"`,
			`postgresql "conn_str": "postgres://app@db/app?require_auth=scram-sha-256"`,
			`oci "auth": "InstancePrincipal"`,
			`grafana "auth": "anonymous"`,
			`azurerm "client_certificate_path": "/etc/app.pfx"`,
			`aws "assume_role": {"policy": "{\"Condition\": {\"StringEquals\": {\"aws:ResourceTag/Token\": \"none\"}}}"}`,
			`vault "headers": [{"name": "X-Team", "value": "data"}]`,
		},
	} {
		for _, setting := range settings {
			provider, fields, _ := strings.Cut(setting, " ")
			_, faults := describe(t, fmt.Sprintf(`"context": {"providers": [{"name": "p", "type": %q, "config": {%s}}]}`, provider, fields))
			if faults.Has(config.CodeCredential) != refused || !refused && len(faults) > 0 || strings.Contains(faults.Error(), "canary") {
				t.Errorf("%s: got %v", setting, faults)
			}
		}
	}
}
