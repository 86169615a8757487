package terragrunt

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
	"nyl/internal/expression"
	"nyl/internal/finding"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// state is where a unit's native state is.
type state struct {
	backend  string
	settings map[string]digest.Value
	// overruled says that remote_state generates no file, since the module has one of that name.
	overruled bool
	// ownKeys says that the backend may have AWS's variables, since no provider would then act on another account.
	ownKeys bool
}

func backendBlock(backend string) string {
	return fmt.Sprintf("terraform {\n  backend %q {}\n}\n", backend)
}

// generateBackend writes the block that remote_state generates. Its settings go under backend.
func (t *translation) generateBackend() {
	remote := t.config.First("remote_state")
	generate := remote.Settings["generate"]
	if !generate.IsSet() {
		return
	}
	if !evaluate.IsMap(generate.Value) {
		t.text(generate) // for its fault
		return
	}
	b := &evaluate.Block{At: generate.At, Settings: map[string]evaluate.Setting{}}
	for name, value := range generate.Value.AsValueMap() {
		b.Settings[name] = evaluate.Setting{Value: value, At: generate.At}
	}
	extra, wanted := t.placeGenerated(b)
	if t.state.overruled = !wanted; wanted {
		if extra.Content = backendBlock(t.text(remote.Settings["backend"])); strings.HasSuffix(extra.Destination, ".json") {
			extra.Content = fmt.Sprintf(`{"terraform": {"backend": {%q: {}}}}`+"\n", t.text(remote.Settings["backend"]))
		}
		t.putExtra(extra)
	}
}

// locateState lays remote_state and -backend-config over the module's own block, as init does.
func (t *translation) locateState() {
	remote := t.config.First("remote_state")
	t.text(remote.Whole) // for its fault
	t.state.backend, t.state.settings = t.text(remote.Settings["backend"]), map[string]digest.Value{}
	given := map[string]evaluate.Setting{}
	if !t.state.overruled {
		given = t.remoteSettings(remote)
	}
	maps.Copy(given, t.arguments.backend)
	if encryption := remote.Settings["encryption"]; encryption.IsSet() {
		t.report(evaluate.Faultf(encryption.At, "nyl does not generate the encryption block of remote_state").
			WithHint("give the same configuration as TF_ENCRYPTION, through env.secrets"))
	}
	if t.module == nil {
		return
	}
	switch own := t.module.Backend; {
	case own != nil && t.state.backend != "" && own.Type != t.state.backend && !t.state.overruled:
		t.report(evaluate.Faultf(remote.At, "remote_state is for the backend %q, but the module's is %q", t.state.backend, own.Type))
	case own != nil:
		t.state.backend = own.Type
		t.takeOwnSettings(own, given)
	case t.state.backend != "" && t.knowsModule():
		t.report(evaluate.Faultf(remote.At, "the module has no backend block, and remote_state generates none"))
	case t.state.backend == "" && t.findings.HasErrors():
		return
	case t.state.backend == "" && !t.knowsModule():
		t.report(evaluate.Faultf(remote.At, "there is no remote_state, and the module is yet to be fetched, so its state can't be located").
			WithHint("repeat the settings of the module's backend block under backend"))
		return
	case t.state.backend == "":
		t.state.backend = "local"
		t.putExtra(config.ExtraFile{Destination: "nyl_backend.tf", Content: backendBlock("local")})
	}
	t.state.ownKeys = t.hasOtherS3Server(given) || t.knowsModule() && len(t.module.Calls) == 0 && !hasAny(t.module.Plugins, "aws", "awscc")
	for _, name := range sortedKeys(given) {
		t.takeSetting(name, given[name])
	}
	if !t.findings.HasErrors() {
		t.checkState(remote)
	}
}

// hasOtherS3Server reports whether the state is not at AWS, which would refuse its keys.
func (t *translation) hasOtherS3Server(given map[string]evaluate.Setting) bool {
	return slices.ContainsFunc([]string{"endpoint", "endpoints"}, func(name string) bool {
		address, _ := t.evaluated.Known(given[name], cty.DynamicPseudoType) // takeSetting reports its fault
		return !address.IsNull() && !strings.Contains(exact(address).Text(), "amazonaws.com")
	})
}

// remoteSettings returns the config of remote_state, less what only tells Terragrunt how to make a bucket.
func (t *translation) remoteSettings(remote *evaluate.Block) map[string]evaluate.Setting {
	settings, written := map[string]evaluate.Setting{}, remote.Settings["config"]
	if !written.IsSet() || !evaluate.IsMap(written.Value) {
		t.text(written) // for its fault
		return settings
	}
	for name, value := range written.Value.AsValueMap() {
		if t.state.backend == "s3" && name == "lock_table" {
			name = "dynamodb_table"
		}
		if !isBootstrapSetting(t.state.backend, name) {
			settings[name] = evaluate.Setting{Value: value, At: written.At}
		}
	}
	return settings
}

func isBootstrapSetting(backend, name string) bool {
	var prefixes []string
	switch backend {
	case "s3":
		prefixes = []string{
			"skip_bucket_", "skip_accesslogging_", "accesslogging_", "bucket_sse_", "s3_bucket_tags", "dynamodb_table_tags",
			"disable_bucket_update", "disable_aws_client_checksums", "enable_lock_table_ssencryption",
		}
	case "gcs":
		prefixes = []string{"skip_bucket_", "project", "location", "gcs_bucket_labels", "enable_bucket_policy_only"}
	}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (t *translation) takeOwnSettings(own *module.Backend, given map[string]evaluate.Setting) {
	for _, name := range sortedKeys(own.Settings) {
		switch setting := own.Settings[name]; {
		case given[name].IsSet():
		case !setting.Known:
			t.report(evaluate.Faultf(setting.Position, "the backend's %s is not known before a run", name).WithHint("write its value under backend"))
		default:
			t.takeSetting(name, evaluate.Setting{Value: expression.ToCty(setting.Value), At: t.config.At})
		}
	}
	// With its settings under backend, a file that has nothing else is the same for every unit.
	for i, extra := range t.extras {
		if path.Ext(extra.Destination) == ".tf" && isBackendAlone(extra.Content) {
			t.extras[i].Content = backendBlock(own.Type)
		}
	}
}

func isBackendAlone(content string) bool {
	file, _ := module.Parse("backend.tf", []byte(content)) // splice has parsed it
	body, _ := file.Body.(*hclsyntax.Body)
	for _, only := range []string{"terraform", "backend"} {
		if body == nil || len(body.Attributes) > 0 || len(body.Blocks) != 1 || body.Blocks[0].Type != only {
			return false
		}
		body = body.Blocks[0].Body
	}
	return len(body.Blocks) == 0
}

func (t *translation) takeSetting(name string, setting evaluate.Setting) {
	if !setting.IsSet() {
		return
	}
	variable := credentialVariable(t.state.backend, name)
	if from, ok := evaluate.SymbolOf(setting.Value).(*evaluate.Variable); ok && from.Name == variable {
		t.env.passthrough = append(t.env.passthrough, variable)
		return
	}
	movable := variable != "" && (t.state.backend != "s3" || t.state.ownKeys)
	if source, ok := secretOf(setting.Value); ok && movable {
		t.giveFrom(variable, source, setting.At)
		return
	}
	known, fault := t.evaluated.Known(setting, cty.DynamicPseudoType)
	if !t.check(fault) {
		return
	}
	value, _ := expression.FromCty(known) // it is wholly known
	switch {
	case !config.IsCredential(t.state.backend, name, value):
		t.state.settings[name] = value
		t.noteMachinePath("the backend's "+name, value.Text(), setting.At)
	case movable:
		t.withhold(variable, setting.Value, setting.At)
	default:
		t.report(evaluate.Faultf(setting.At, "the backend's %s is a credential, so it is left out", name).
			WithHint("give the backend's environment variable through env.secrets or env.passthrough"))
	}
}

// credentialVariable returns the environment variable from which a backend takes a secret setting, or "".
func credentialVariable(backend, setting string) string {
	return map[string]string{
		"s3 access_key": "AWS_ACCESS_KEY_ID", "s3 secret_key": "AWS_SECRET_ACCESS_KEY", "s3 token": "AWS_SESSION_TOKEN",
		"azurerm access_key": "ARM_ACCESS_KEY", "azurerm sas_token": "ARM_SAS_TOKEN",
		"gcs credentials": "GOOGLE_BACKEND_CREDENTIALS", "gcs encryption_key": "GOOGLE_ENCRYPTION_KEY",
		"http password": "TF_HTTP_PASSWORD", "consul access_token": "CONSUL_HTTP_TOKEN", "pg conn_str": "PG_CONN_STR",
	}[backend+" "+setting]
}

func (t *translation) checkState(remote *evaluate.Block) {
	missing := slices.DeleteFunc(config.MissingSettings(t.state.backend, digest.Object(t.state.settings)), func(name string) bool {
		// These two backends take their address from the environment too.
		return remote.Type != "" && (name == "conn_str" || name == "address")
	})
	switch backend := t.state.backend; {
	case backend == "remote" || backend == module.BackendCloud:
		t.report(evaluate.Faultf(remote.At, "nyl does not support the %s backend", backend).WithHint("move the state to another backend"))
	case len(missing) > 0:
		t.report(evaluate.Faultf(remote.At, "the backend has no value for %s", strings.Join(missing, ", ")).WithHint("write it under backend"))
	case backend == "local":
		t.anchorLocalState(remote.At)
	}
}

// anchorLocalState finds the file of a relative path. Terragrunt once ran a unit with no source in its folder, and now runs each in its cache.
func (t *translation) anchorLocalState(at finding.Position) {
	setting, fallback := "path", "terraform.tfstate"
	if t.arguments.workspace != "" {
		setting, fallback = "workspace_dir", "terraform.tfstate.d"
	}
	written := fallback
	if given := t.state.settings[setting]; !given.IsZero() {
		written = cmp.Or(given.Text(), fallback)
	}
	if path.IsAbs(written) {
		return
	}
	if file := path.Join(t.dir, written); t.origin.dir == t.dir && t.tree.Exists(file) && !t.tree.Exists(path.Join(t.dir, cacheFolder)) {
		t.state.settings[setting] = digest.String(path.Join(t.tree.Root, file))
		t.noteMachinePath("the backend's "+setting, t.tree.Root, at)
		return
	}
	t.report(evaluate.Faultf(at, "the local state has a relative path, so it lies in Terragrunt's cache").
		WithHint("move it to a remote backend or an absolute path with `terragrunt init -migrate-state`, delete this unit, and import again"))
}
