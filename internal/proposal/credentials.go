package proposal

import "slices"

// backendVariables and providerVariables name where well-known backends and providers look for their credentials.
var (
	backendVariables = map[string]string{
		"s3": "AWS_*", "gcs": "GOOGLE_*", "azurerm": "ARM_*", "kubernetes": "KUBE*", "pg": "PG*", "http": "TF_HTTP_*",
		"consul": "CONSUL_*", "cos": "TENCENTCLOUD_*", "oss": "ALICLOUD_*", "oci": "OCI_*",
	}
	providerVariables = map[string]string{
		"aws": "AWS_*", "awscc": "AWS_*", "google": "GOOGLE_*", "google-beta": "GOOGLE_*",
		"azurerm": "ARM_*", "azuread": "ARM_*", "azapi": "ARM_*", "azuredevops": "AZDO_*",
		"kubernetes": "KUBE*", "helm": "KUBE*", "postgresql": "PG*", "consul": "CONSUL_*", "vault": "VAULT_*",
		"cloudflare": "CLOUDFLARE_*", "digitalocean": "DIGITALOCEAN_*", "hcloud": "HCLOUD_*",
		"github": "GITHUB_TOKEN", "gitlab": "GITLAB_TOKEN",
	}
)

// Passthrough returns the env.passthrough with which some types of backend and
// of provider find the credentials that they found in the user's shell.
func Passthrough(backends, providers []string) []string {
	var globs []string
	for _, backend := range backends {
		globs = append(globs, backendVariables[backend])
	}
	for _, provider := range providers {
		globs = append(globs, providerVariables[provider])
	}
	slices.Sort(globs)
	return slices.DeleteFunc(slices.Compact(globs), func(glob string) bool { return glob == "" })
}
