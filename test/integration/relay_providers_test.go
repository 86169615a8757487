//go:build integration

package integration

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"nyl/test/harness"
	"nyl/test/servers"
)

func TestTheRelayChangesNoResultWithKubernetesAndTLS(t *testing.T) {
	t.Parallel()
	cluster := servers.StartKubernetes(t)
	var settings struct {
		Path string `json:"config_path"`
	}
	if err := json.Unmarshal([]byte(cluster.Settings("")), &settings); err != nil {
		t.Fatal(err)
	}
	// Ed25519 signs without randomness, so a request is the same each time.
	der, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})

	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		// Unlike the provider's other types, a manifest stores no uid.
		configMap := func(resource, name, value string) string {
			return fmt.Sprintf(`resource "kubernetes_manifest" %q {
  manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { namespace = "default", name = "%s-%s" }, data = { key = %s } }
}
`, resource, tool.Program, name, value)
		}
		compareLives(t, tool, relayedModule{
			common: fmt.Sprintf(`provider "kubernetes" { config_path = %q }
locals { key = %q }
data "tls_public_key" "this" { private_key_pem = local.key }
resource "tls_cert_request" "this" {
  private_key_pem = local.key
  subject { common_name = "example.test" }
}`, settings.Path, key),
			created: configMap("old", "moved", `"first"`),
			changed: configMap("new", "moved", "data.tls_public_key.this.public_key_fingerprint_sha256") + configMap("imported", "imported", `"by hand"`) + `
moved {
  from = kubernetes_manifest.old
  to   = kubernetes_manifest.new
}
import {
  to = kubernetes_manifest.imported
  id = "apiVersion=v1,kind=ConfigMap,namespace=default,name=` + tool.Program + `-imported"
}`,
			makeImported: func() {
				cluster.Request(t, http.MethodPost, "/api/v1/namespaces/default/configmaps",
					fmt.Appendf(nil, `{"metadata": {"name": "%s-imported"}, "data": {"key": "by hand"}}`, tool.Program))
			},
			inState: []string{"BEGIN CERTIFICATE REQUEST", `"key": "SHA256:`, `"key": "by hand"`},
		})
	})
}

func TestTheRelayChangesNoResultInTwoAWSAccounts(t *testing.T) {
	t.Parallel()
	moto := servers.StartMoto(t)
	endpoint := "'http://127.0.0.1:" + moto.Port() + "'"
	provider := func(alias, account string) string {
		return fmt.Sprintf(`provider "aws" {
  alias                   = %q
  skip_metadata_api_check = true
  assume_role { role_arn = "arn:aws:iam::%s:role/deploy" }
}
`, alias, account)
	}
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		parameter := func(resource, alias, name, value string) string {
			return fmt.Sprintf(`resource "aws_ssm_parameter" %q {
  provider       = aws.%s
  name           = "/%s/%s"
  type           = "String"
  insecure_value = %s
}
`, resource, alias, tool.Program, name, value)
		}
		arn := func(account, name string) string {
			return strings.Join([]string{"arn:aws:ssm", servers.MotoRegion, account, "parameter/" + tool.Program + "/" + name}, ":")
		}
		compareLives(t, tool, relayedModule{
			env: []string{
				"AWS_ENDPOINT_URL: " + endpoint, "HTTP_PROXY: " + endpoint, "HTTPS_PROXY: " + endpoint, "NO_PROXY: 127.0.0.1",
				"AWS_REGION: " + servers.MotoRegion, "AWS_ACCESS_KEY_ID: moto-takes-any-key", "AWS_SECRET_ACCESS_KEY: moto-takes-any-secret",
			},
			required: `aws = { source = "hashicorp/aws" }`,
			common:   provider("staging", stagingAccount) + provider("production", productionAccount),
			created:  parameter("staging", "staging", "level", `"debug"`) + parameter("old", "production", "level", `"warning"`),
			changed: parameter("staging", "staging", "level", "provider::aws::arn_parse(aws_ssm_parameter.new.arn).account_id") +
				parameter("new", "production", "level", `"warning"`) + parameter("imported", "production", "imported", `"by hand"`) + `
moved {
  from = aws_ssm_parameter.old
  to   = aws_ssm_parameter.new
}
import {
  to = aws_ssm_parameter.imported
  id = "/` + tool.Program + `/imported"
}`,
			makeImported: func() {
				moto.Account(t, productionAccount).Call("ssm", "AmazonSSM.PutParameter",
					map[string]string{"Name": "/" + tool.Program + "/imported", "Type": "String", "Value": "by hand"}, &struct{}{})
			},
			inState: []string{
				arn(stagingAccount, "level"), arn(productionAccount, "level"), arn(productionAccount, "imported"),
				`"insecure_value": "` + productionAccount + `"`,
			},
		})
	})
}
