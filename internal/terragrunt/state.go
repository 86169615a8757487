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
}

// stateLocator works out a unit's backend and its settings.
type stateLocator struct {
	unit      *unitReader
	module    *rootModule
	files     *moduleFiles
	env       *environment
	arguments arguments
	// overruled says that remote_state generates no file, since the module has one of that name.
	overruled bool

	state state
	// ownKeys says that the backend may have AWS's variables, since no provider would then act on another account.
	ownKeys bool
}

func backendBlock(backend string) string {
	return fmt.Sprintf("terraform {\n  backend %q {}\n}\n", backend)
}

// locate lays remote_state and -backend-config over the module's own block, as init does.
func (l *stateLocator) locate() state {
	remote := l.unit.config.First("remote_state")
	l.unit.text(remote.Whole) // for its fault
	l.state.backend, l.state.settings = l.unit.text(remote.Settings["backend"]), map[string]digest.Value{}
	given := map[string]evaluate.Setting{}
	if !l.overruled {
		given = l.remoteSettings(remote)
	}
	maps.Copy(given, l.arguments.backend)
	if encryption := remote.Settings["encryption"]; encryption.IsSet() {
		l.unit.report(evaluate.Faultf(encryption.At, "nyl does not generate the encryption block of remote_state").
			WithHint("give the same configuration as TF_ENCRYPTION, through env.secrets"))
	}
	if l.module.loaded == nil {
		return l.state
	}
	switch own := l.module.loaded.Backend; {
	case own != nil && l.state.backend != "" && own.Type != l.state.backend && !l.overruled:
		l.unit.report(evaluate.Faultf(remote.At, "remote_state is for the backend %q, but the module's is %q", l.state.backend, own.Type))
	case own != nil:
		l.state.backend = own.Type
		l.takeOwnSettings(own, given)
	case l.state.backend != "" && l.module.isKnown():
		l.unit.report(evaluate.Faultf(remote.At, "the module has no backend block, and remote_state generates none"))
	case l.state.backend == "" && l.unit.findings.HasErrors():
		return l.state
	case l.state.backend == "" && !l.module.isKnown():
		l.unit.report(evaluate.Faultf(remote.At, "there is no remote_state, and the module is yet to be fetched, so its state can't be located").
			WithHint("repeat the settings of the module's backend block under backend"))
		return l.state
	case l.state.backend == "":
		l.state.backend = "local"
		l.files.putExtra(config.ExtraFile{Destination: "nyl_backend.tf", Content: backendBlock("local")})
	}
	l.ownKeys = l.hasOtherS3Server(given) || l.module.isKnown() && len(l.module.loaded.Calls) == 0 && !hasAny(l.module.loaded.Plugins, "aws", "awscc")
	for _, name := range sortedKeys(given) {
		l.takeSetting(name, given[name])
	}
	if !l.unit.findings.HasErrors() {
		l.checkState(remote)
	}
	return l.state
}

// hasOtherS3Server reports whether the state is not at AWS, which would refuse its keys.
func (l *stateLocator) hasOtherS3Server(given map[string]evaluate.Setting) bool {
	return slices.ContainsFunc([]string{"endpoint", "endpoints"}, func(name string) bool {
		address, _ := l.unit.evaluated.Known(given[name], cty.DynamicPseudoType) // takeSetting reports its fault
		return !address.IsNull() && !strings.Contains(exact(address).Text(), "amazonaws.com")
	})
}

// remoteSettings returns the config of remote_state, less what only tells Terragrunt how to make a bucket.
func (l *stateLocator) remoteSettings(remote *evaluate.Block) map[string]evaluate.Setting {
	settings, written := map[string]evaluate.Setting{}, remote.Settings["config"]
	if !written.IsSet() || !evaluate.IsMap(written.Value) {
		l.unit.text(written) // for its fault
		return settings
	}
	for name, value := range written.Value.AsValueMap() {
		if l.state.backend == "s3" && name == "lock_table" {
			name = "dynamodb_table"
		}
		if !isBootstrapSetting(l.state.backend, name) {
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

func (l *stateLocator) takeOwnSettings(own *module.Backend, given map[string]evaluate.Setting) {
	for _, name := range sortedKeys(own.Settings) {
		switch setting := own.Settings[name]; {
		case given[name].IsSet():
		case !setting.Known:
			l.unit.report(evaluate.Faultf(setting.Position, "the backend's %s is not known before a run", name).WithHint("write its value under backend"))
		default:
			l.takeSetting(name, evaluate.Setting{Value: expression.ToCty(setting.Value), At: l.unit.config.At})
		}
	}
	// With its settings under backend, a file that has nothing else is the same for every unit.
	for i, extra := range l.files.extras {
		if path.Ext(extra.Destination) == ".tf" && isBackendAlone(extra.Content) {
			l.files.extras[i].Content = backendBlock(own.Type)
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

func (l *stateLocator) takeSetting(name string, setting evaluate.Setting) {
	if !setting.IsSet() {
		return
	}
	variable := credentialVariable(l.state.backend, name)
	if from, ok := evaluate.SymbolOf(setting.Value).(*evaluate.Variable); ok && from.Name == variable {
		l.env.passthrough = append(l.env.passthrough, variable)
		return
	}
	movable := variable != "" && (l.state.backend != "s3" || l.ownKeys)
	if source, ok := secretOf(setting.Value); ok && movable {
		l.env.giveFrom(variable, source, setting.At)
		return
	}
	known, fault := l.unit.evaluated.Known(setting, cty.DynamicPseudoType)
	if !l.unit.check(fault) {
		return
	}
	value, _ := expression.FromCty(known) // it is wholly known
	switch {
	case !config.IsCredential(l.state.backend, name, value):
		l.state.settings[name] = value
		l.unit.noteMachinePath("the backend's "+name, value.Text(), setting.At)
	case movable:
		l.env.withhold(variable, setting.Value, setting.At)
	default:
		l.unit.report(evaluate.Faultf(setting.At, "the backend's %s is a credential, so it is left out", name).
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

func (l *stateLocator) checkState(remote *evaluate.Block) {
	missing := slices.DeleteFunc(config.MissingSettings(l.state.backend, digest.Object(l.state.settings)), func(name string) bool {
		// These two backends take their address from the environment too.
		return remote.Type != "" && (name == "conn_str" || name == "address")
	})
	switch backend := l.state.backend; {
	case backend == "remote" || backend == module.BackendCloud:
		l.unit.report(evaluate.Faultf(remote.At, "nyl does not support the %s backend", backend).WithHint("move the state to another backend"))
	case len(missing) > 0:
		l.unit.report(evaluate.Faultf(remote.At, "the backend has no value for %s", strings.Join(missing, ", ")).WithHint("write it under backend"))
	case backend == "local":
		l.anchorLocalState(remote.At)
	}
}

// anchorLocalState finds the file of a relative path. Terragrunt once ran a unit with no source in its folder, and now runs each in its cache.
func (l *stateLocator) anchorLocalState(at finding.Position) {
	setting, fallback := "path", "terraform.tfstate"
	if l.arguments.workspace != "" {
		setting, fallback = "workspace_dir", "terraform.tfstate.d"
	}
	written := fallback
	if given := l.state.settings[setting]; !given.IsZero() {
		written = cmp.Or(given.Text(), fallback)
	}
	if path.IsAbs(written) {
		return
	}
	if file := path.Join(l.unit.dir, written); l.module.origin.dir == l.unit.dir && l.unit.tree.Exists(file) && !l.unit.tree.Exists(path.Join(l.unit.dir, cacheFolder)) {
		l.state.settings[setting] = digest.String(path.Join(l.unit.tree.Root, file))
		l.unit.noteMachinePath("the backend's "+setting, l.unit.tree.Root, at)
		return
	}
	l.unit.report(evaluate.Faultf(at, "the local state has a relative path, so it lies in Terragrunt's cache").
		WithHint("move it to a remote backend or an absolute path with `terragrunt init -migrate-state`, delete this unit, and import again"))
}
