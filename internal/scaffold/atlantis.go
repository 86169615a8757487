package scaffold

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/tofu/config"
)

// atlantisProject is an entry of projects in atlantis.yaml.
type atlantisProject struct {
	Name         string   `yaml:"name"`
	Dir          string   `yaml:"dir"`
	Workspace    string   `yaml:"workspace"`
	Workflow     string   `yaml:"workflow"`
	Distribution string   `yaml:"terraform_distribution"`
	Version      string   `yaml:"terraform_version"`
	DependsOn    []string `yaml:"depends_on"`

	// dir is Dir from the worktree root, and home the folder of atlantis.yaml.
	dir, home string
	at        finding.Position
	// workflow is nil if the file does not define it.
	workflow *workflow
	// faults says that the entry could not be read in full.
	faults finding.List
}

type workflow struct {
	Plan struct {
		Steps []yaml.Node `yaml:"steps"`
	} `yaml:"plan"`
	Apply struct {
		Steps []yaml.Node `yaml:"steps"`
	} `yaml:"apply"`
}

// readAtlantis returns the projects of the nearest atlantis.yaml that lie in the project folder.
func readAtlantis(r proposal.Repository) ([]*atlantisProject, finding.List) {
	for _, dir := range upwards(r.Files.Project) {
		for _, name := range []string{"atlantis.yaml", "atlantis.yml"} {
			if content := readOptional(r.Disk, dir, name); content != nil {
				return parseAtlantis(r, path.Join(dir, name), content)
			}
		}
	}
	return nil, nil
}

func parseAtlantis(r proposal.Repository, name string, content []byte) (projects []*atlantisProject, warnings finding.List) {
	var file struct {
		Projects  []yaml.Node          `yaml:"projects"`
		Workflows map[string]*workflow `yaml:"workflows"`
	}
	at := finding.Position{File: r.Files.Display(name)}
	var entries []atlantisProject
	if err := yaml.Unmarshal(content, &file); err != nil {
		fault := unreadable(at, err)
		entries, warnings = mentionedProjects(string(content), fault), finding.List{fault.AsWarning()}
	} else {
		for _, node := range file.Projects {
			p := atlantisProject{at: finding.Position{File: at.File, Line: node.Line}}
			if err := node.Decode(&p); err != nil {
				p.faults = finding.List{unreadable(p.at, err)}
			}
			entries = append(entries, p)
		}
	}
	modules := moduleDirs(r.Paths)
	for _, p := range entries {
		p.home, p.workflow = path.Dir(name), file.Workflows[cmp.Or(p.Workflow, "default")]
		p.Workspace = cmp.Or(p.Workspace, config.DefaultWorkspace)
		dirs := slices.DeleteFunc(slices.Clone(modules), func(dir string) bool { return !matchesDir(path.Join(p.home, p.Dir), dir) })
		if len(dirs) == 0 && isWithin(path.Join(p.home, p.Dir), r.Files.Project) {
			warnings = append(warnings, p.withoutModule())
		}
		for _, p.dir = range dirs {
			projects = append(projects, new(p))
		}
	}
	return projects, warnings
}

func (p atlantisProject) withoutModule() finding.Finding {
	if p.Dir == "" {
		return finding.Warnf(proposal.CodeUndecided, "the Atlantis project names no dir, so it gets no unit").
			WithHint("give it a dir, or remove it").At(p.at)
	}
	return finding.Warnf(proposal.CodeUndecided, "the Atlantis project in %s has no module, so it gets no unit", p.Dir).
		WithHint("correct its dir, or remove it").At(p.at)
}

// unreadable keeps to the line, since the parser's message may quote a secret.
func unreadable(at finding.Position, err error) finding.Finding {
	if _, rest, ok := strings.Cut(err.Error(), "line "); ok {
		_, _ = fmt.Sscanf(rest, "%d", &at.Line) // without a number, the line stays as it is
	}
	return finding.Errorf(proposal.CodeUndecided, "this does not parse, so the project's workspace and arguments are not known").
		WithHint("correct it, delete the unit and run nyl init again; or complete the unit by hand").At(at)
}

// mentionedProjects finds the folders that a broken file speaks of, so that no unit for them is enabled on a guess.
func mentionedProjects(text string, fault finding.Finding) (projects []atlantisProject) {
	for _, match := range regexp.MustCompile(`\bdir:\s*["']?([^\s"',}]+)`).FindAllStringSubmatch(text, -1) {
		if !slices.ContainsFunc(projects, func(p atlantisProject) bool { return p.Dir == match[1] }) {
			projects = append(projects, atlantisProject{Dir: match[1], at: fault.Position, faults: finding.List{fault}})
		}
	}
	return projects
}

func (r *root) atlantisSetups() (all []setup) {
	for _, p := range r.projects {
		s := setup{workspace: p.Workspace, project: p, findings: p.faults, version: strings.TrimPrefix(p.Version, "v")}
		if named, ok := toolNamed(p.Distribution); ok && named != r.tool {
			s.version = "" // it is the other tool's
		}
		if s.version != "" && !config.IsExactVersion(s.version) {
			s.note(doubt("terraform_version %q is not an exact version, so the unit has none", p.Version).WithHint("set version").At(p.at))
			s.version = ""
		}
		r.followWorkflow(&s, p)
		all = append(all, s)
	}
	r.nameSetups(all)
	return all
}

// nameSetups goes by the first of workspace, backend file, var file and project that tells them apart.
func (r *root) nameSetups(all []setup) {
	if len(all) == 1 {
		if all[0].workspace != config.DefaultWorkspace {
			all[0].name = all[0].workspace
		} else if all[0].filesName != "" && isStage(all[0].filesName) {
			all[0].name = all[0].filesName
		}
		return
	}
	folderWords := wordsOf(r.shown(r.dir))
	for _, nameOf := range []func(setup) string{
		func(s setup) string { return s.workspace },
		func(s setup) string { return s.filesName },
		func(s setup) string {
			return strings.Join(slices.DeleteFunc(wordsOf(s.project.Name), func(word string) bool { return slices.Contains(folderWords, word) }), "-")
		},
		func(s setup) string { return cmp.Or(s.project.Name, fmt.Sprintf("line-%d", s.project.at.Line)) },
	} {
		names := make([]string, len(all))
		for i := range all {
			names[i] = nameOf(all[i])
			all[i].name = names[i]
		}
		if !slices.Contains(names, "") && len(sortedSet(names)) == len(all) {
			return
		}
	}
}

// takeProject gives a setup that was found in files what its Atlantis project says, if one is plainly its own.
func (s *setup) takeProject(projects []setup, isOnly bool) {
	for _, p := range projects {
		if p.name == s.name || isOnly && len(projects) == 1 {
			s.project, s.version = p.project, p.version
			s.note(p.project.faults...)
			if p.workspace != config.DefaultWorkspace {
				s.workspace = p.workspace
			}
			return
		}
	}
	if at := slices.IndexFunc(projects, func(p setup) bool { return p.workspace != config.DefaultWorkspace }); at >= 0 && s.workspace == "" {
		s.note(undecided("Atlantis runs the module in a named workspace, and nothing says with which backend file").
			WithHint("set workspace").At(projects[at].project.at))
	}
}

// matchesDir takes a project's dir as a glob too.
func matchesDir(written, dir string) bool {
	return written == dir || doublestar.MatchUnvalidated(written, dir)
}
