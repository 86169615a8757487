package firestartr

import (
	"cmp"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/tofu/config"
)

func (c *providerConfig) translateBackend() {
	settings := c.writtenSettings()
	switch written := c.spec("type"); written.Text {
	case "aws":
		c.tofuType = "s3"
	case "azurerm":
		c.tofuType = "azurerm"
	case "kubernetes":
		// Firestartr uses nothing else, and always the cluster that it runs in.
		c.tofuType = "kubernetes"
		namespace := settings.Field("namespace")
		if config.IsEmpty(namespace) {
			c.note(refusal(c.spec("config").Position, "the config of %s has no namespace", c))
			return
		}
		settings = digest.Object(nil).With("namespace", namespace)
		c.note(remark(written.Position, "the states of %s are in the cluster that Firestartr runs in", c).
			WithHint("give nyl that cluster with KUBE_CONFIG_PATH and KUBE_CTX, or with KUBE_IN_CLUSTER_CONFIG=true"))
	default:
		c.note(refusal(cmp.Or(written.Position, c.written.Position), "its backend has the type %q, and Firestartr has only aws, azurerm and kubernetes", written.Text))
		return
	}
	c.settings = settings.Without("key")
	for name, value := range c.settings.Fields() {
		if configSecret().MatchString(value.String()) || config.IsCredential(c.tofuType, name, value) {
			c.moveToVariable(name, value)
		}
	}
	if len(c.secrets) > 0 {
		c.note(remark(c.spec("config").Position, "%s gets its secrets through the environment, where a provider without credentials of its own finds them too", c).
			WithHint("if such a provider is to use another identity, name that in its ProviderConfig"))
	}
}

// moveToVariable gives a secret setting to the backend through the variable that stands for it.
func (c *providerConfig) moveToVariable(setting string, value digest.Value) {
	at := c.spec("config").Position
	variable := backendVariable(c.tofuType, setting)
	c.settings = c.settings.Without(setting)
	switch match := configSecret().FindStringSubmatch(value.Text()); {
	case variable == "", match != nil && match[0] != value.Text():
		c.note(refusal(at, "setting %q of %s holds a secret that no variable of the backend can take", setting, c).
			WithHint("write out the setting if it is no credential, and otherwise remove it"))
	case match != nil:
		c.secrets[variable] = c.secretKey(match[1], at)
	default:
		c.secrets[variable] = c.keyForWritten(setting)
	}
}

func backendVariable(backendType, setting string) string {
	switch backendType {
	case "s3":
		return map[string]string{
			"access_key": "AWS_ACCESS_KEY_ID", "secret_key": "AWS_SECRET_ACCESS_KEY", "token": "AWS_SESSION_TOKEN",
			"sse_customer_key": "AWS_SSE_CUSTOMER_KEY", "region": "AWS_REGION",
		}[setting]
	case "azurerm":
		switch setting {
		case "access_key", "sas_token", "client_id", "client_secret", "client_certificate", "client_certificate_password",
			"tenant_id", "subscription_id", "oidc_token", "oidc_request_token":
			return "ARM_" + strings.ToUpper(setting)
		}
	}
	return ""
}

// stateSettings returns the backend's setting that Firestartr makes of a state key.
func (c *providerConfig) stateSettings(key string) digest.Value {
	if c.tofuType == "kubernetes" {
		return object("secret_suffix", strings.ReplaceAll(key, "/", "-"))
	}
	return object("key", key)
}
