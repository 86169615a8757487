package unit

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"filippo.io/age"
	"github.com/bmatcuk/doublestar/v4"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/forge"
	"nyl/internal/git"
	"nyl/internal/secret"
	"nyl/internal/unit/exact"
	"nyl/internal/unit/shape"
)

// ConfigFile is the file that makes a folder a project.
const ConfigFile = "nyl.toml"

const (
	defaultProject     = "main"
	defaultConcurrency = 4
)

// Config is a project's nyl.toml, with defaults for what it leaves out.
type Config struct {
	Name        ProjectName
	Concurrency int
	// Exclude is clean globs from the worktree root.
	Exclude          []string
	StateRepository  string
	StateCommitter   git.Committer
	Secrets          secret.ProviderConfig
	RescueRecipients []string
	RelayProviders   bool
	Forge            forge.Settings
	// RunDir is empty for each machine's own.
	RunDir string

	// defaults is the table units: spec fields by kind.
	defaults exact.Node
}

// LoadConfig reads the project's nyl.toml. Load checks its defaults for units.
func LoadConfig(files driver.Files) (Config, finding.List) {
	content, err := readUnfiltered(files.FS, path.Join(files.Project, ConfigFile))
	if err != nil {
		return Config{}, finding.List{finding.Errorf(CodeConfig, "can't read %s: %s", ConfigFile, finding.From(err, CodeConfig)[0].Message).
			WithHint("every project needs one that Git neither ignores nor filters; `nyl init` writes it")}
	}
	root, faults := exact.ParseTOML(ConfigFile, exact.Decode(content))
	for i := range faults {
		faults[i].Code = CodeConfig
	}
	if faults == nil && len(root.Children) > 0 {
		faults = configSchema().Check(shape.Document{Root: root})
	}
	if faults != nil {
		return Config{}, consolidate(faults)
	}
	var r report
	config := r.config(root, files)
	return config, consolidate(r.faults)
}

func (r *report) config(root exact.Node, files driver.Files) Config {
	project, secrets, relay := root.Field("project"), root.Field("secrets"), root.Field("providers", "relay")
	concurrency, _ := strconv.Atoi(project.Field("concurrency").Value().Text()) // zero if unset
	config := Config{
		Name:        ProjectName(cmp.Or(project.Field("name").Text, defaultProject)),
		Concurrency: cmp.Or(concurrency, defaultConcurrency),
		Secrets: secret.ProviderConfig{
			Provider: secrets.Field("provider").Text, Path: secrets.Field("path").Text, Command: secrets.Field("command").Texts(),
		},
		RelayProviders: !relay.Exists() || relay.IsTrue(),
		defaults:       root.Field("units"),
	}
	r.check(project.Field("name"), CheckName("project", string(config.Name)))
	if runDir := project.Field("runDir"); runDir.Exists() {
		if config.RunDir = path.Clean(runDir.Text); !path.IsAbs(config.RunDir) || config.RunDir == "/" || strings.ContainsAny(config.RunDir, ":\x00") {
			r.add(finding.Errorf(CodeConfig, "project.runDir is not the absolute path of a folder, without a colon").
				WithHint(`name one that is the same on every machine, such as runDir = "/var/tmp/nyl"`).At(runDir.Position))
		}
	}
	r.check(secrets, config.Secrets.Check())
	sopsFile := (&filler{environment: defaultEnvironment}).fill(secrets.Field("path"))
	r.unfilled(sopsFile, false)
	r.refuseStateDir(sopsFile)
	if repository := root.Field("state", "repository"); repository.Exists() && r.check(repository, git.CheckURL(repository.Text)) {
		config.StateRepository = repository.Text
	}
	host := root.Field("forge")
	config.Forge = forge.Settings{
		Kind: forge.Kind(host.Field("kind").Text), URL: host.Field("url").Text, Repository: host.Field("repository").Text, Bot: forge.Login(host.Field("bot").Text),
	}
	r.check(host, config.Forge.Check())
	author := root.Field("state", "author")
	config.StateCommitter = git.Committer{Identity: git.Identity(author.Text), Sign: root.Field("state", "sign").IsTrue()}
	if author.Exists() && !config.StateCommitter.Identity.Valid() {
		r.add(finding.Errorf(CodeConfig, "state.author is not a name with an email address").
			WithHint(`write it as Git does: author = "Deploy Bot <deploy@example.com>"`).At(author.Position))
	}
	for _, written := range project.Field("exclude").Items() {
		glob, err := files.ResolveGlob(written.Text)
		if r.check(written, err) && !doublestar.ValidatePattern(glob) {
			r.add(finding.Errorf(CodeConfig, "%q in project.exclude is not a glob", written.Text).
				WithHint("close each [ and {, or put a backslash before it").At(written.Position))
		}
		config.Exclude = append(config.Exclude, glob)
	}
	for i, recipient := range root.Field("rescue", "age_recipients").Items() {
		// Neither the text nor the library's error is shown: it may be a private key.
		if _, err := age.ParseRecipients(strings.NewReader(recipient.Text)); err != nil {
			r.add(finding.Errorf(CodeConfig, "rescue.age_recipients[%d] is not a public age key", i).
				WithHint("give the key that starts with age1, as `age-keygen -y FILE` prints it").At(recipient.Position))
		}
		config.RescueRecipients = append(config.RescueRecipients, recipient.Text)
	}
	return config
}

// SecretsIn returns the secrets provider of an environment, whose name may stand in its path.
func (c Config) SecretsIn(environment EnvironmentName) secret.ProviderConfig {
	provider := c.Secrets
	provider.Path = (&filler{environment: string(environment)}).fill(exact.Node{Type: digest.TypeString, Text: provider.Path}).Text
	return provider
}

// Candidates picks the YAML files that may be manifests out of all a tree's paths:
// those of the project, less nested projects and what it excludes.
func Candidates(files driver.Files, config Config, paths []string) []string {
	prefix := strings.TrimPrefix(files.Project+"/", "./")
	nested := map[string]bool{}
	var yamlFiles, candidates []string
	for _, file := range paths {
		switch extension := strings.ToLower(path.Ext(file)); {
		case !strings.HasPrefix(file, prefix):
		case extension == ".yaml" || extension == ".yml":
			yamlFiles = append(yamlFiles, file)
		case path.Base(file) == ConfigFile:
			nested[path.Dir(file)] = true
		}
	}
	for _, file := range yamlFiles {
		place := file
		for place != files.Project && !nested[place] && !config.excludes(place) {
			place = path.Dir(place)
		}
		if place == files.Project {
			candidates = append(candidates, file)
		}
	}
	return candidates
}

func (c Config) excludes(place string) bool {
	for _, glob := range c.Exclude {
		if doublestar.MatchUnvalidated(glob, place) {
			return true
		}
	}
	return path.Base(place) == ".terraform"
}
