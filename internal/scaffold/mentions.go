package scaffold

import (
	"cmp"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/proposal"
	"nyl/internal/tofu/config"
)

// mentions is what scripts, pipelines and READMEs say about how a root is run.
type mentions struct {
	// workspaceUse is a place that selects a workspace, and workspaces those that are selected by name.
	workspaceUse *finding.Position
	workspaces   []string
	// relocation is a place that gives init a setting which locates the state.
	relocation *finding.Position
	// backendFile is a place that gives init a file of settings, whose name depends on a variable.
	backendFile *finding.Position
	// varFiles has base names, and variables those that are set as TF_VAR_*.
	varFiles, variables []string
}

var (
	workspaceMention      = lazy.Regexp(`(?:\bworkspace[ \t]+(?:new|select)\b(?:[ \t]+-\S+)*|\bTF_WORKSPACE["']?[ \t]*[:?]?[:=])[ \t]*["']?([^\s"'` + "`" + `;&|),}]*)`)
	relocationMention     = lazy.Regexp(`-backend-config[= ]["']?(?:bucket|key|prefix|path|container_name|storage_account_name|workspace_key_prefix|schema_name)=`)
	workspaceInputMention = lazy.Regexp(`^\s*(?:(?:tf|terraform)[_-])?workspace:[ \t]*["']?([^\s"'].*?)["']?\s*$`)
	actionMention         = lazy.Regexp(`(?i)\buses:.*(?:terraform|tofu)`)
	backendFileMention    = lazy.Regexp(`-backend-config[= ]["']?[^\s=]*[$%{][^\s=]*(?:\s|$)`)
	varFileMention        = lazy.Regexp(`-var-file[= ]["']?([^\s"'` + "`" + `]+)`)
	variableMention       = lazy.Regexp(`\bTF_VAR_(\w+)`)
)

func isScript(name string) bool {
	base := strings.ToLower(path.Base(name))
	return slices.Contains([]string{".sh", ".bash", ".ps1", ".mk", ".yml", ".yaml", ".envrc", ".env", ".bat", ".cmd", ".groovy"}, path.Ext(base)) && !strings.HasPrefix(base, "atlantis.") ||
		slices.Contains([]string{"makefile", "gnumakefile", "jenkinsfile", "justfile", "package.json"}, base)
}

// hasShebang knows a script whose name has no ending.
func hasShebang(disk fs.FS, name string) bool {
	if path.Ext(name) != "" {
		return false
	}
	file, err := disk.Open(name)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // it is only read
	start := make([]byte, len("#!"))
	_, _ = io.ReadFull(file, start) // a shorter file is no script
	return string(start) == "#!"
}

func isManual(name string) bool {
	return strings.EqualFold(path.Ext(name), ".md") && !strings.HasPrefix(strings.ToLower(path.Base(name)), "change")
}

func readMentions(r proposal.Repository, roots []*root) {
	for _, name := range r.Paths {
		if shown := r.Files.Display(name); !isScript(name) && !isManual(name) && !hasShebang(r.Disk, name) || isSample(shown) && nearestRoot(roots, name) == nil {
			continue
		}
		text := string(readOptional(r.Disk, name))
		isAbout := func(word string) bool { return strings.Contains(text, word) }
		if isAbout("gitops.nyl/") || !slices.ContainsFunc([]string{"workspace", "TF_", "-backend-config", "-var-file"}, isAbout) {
			continue
		}
		found := mentionsIn(r.Files.Display(name), text)
		subjects, isCertain := subjectsOf(roots, name, text, isLibrary(r.Files.Display(name)))
		if !isCertain {
			found.workspaces, found.backendFile = nil, nil
		}
		for _, root := range subjects {
			root.mentions.add(found)
		}
	}
}

func mentionsIn(file, text string) (m mentions) {
	usesAction := actionMention().MatchString(text)
	for i, line := range strings.Split(text, "\n") {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		at := &finding.Position{File: file, Line: i + 1}
		for _, match := range workspaceMention().FindAllStringSubmatch(line, -1) {
			name := match[1]
			if name != config.DefaultWorkspace {
				m.add(mentions{workspaceUse: at})
			}
			// A manual's names are mostly examples.
			if config.IsWorkspaceName(name) && !strings.ContainsAny(name, "$@:") && name != config.DefaultWorkspace && (!isManual(file) || stageIn(name) == name) {
				m.workspaces = append(m.workspaces, name)
			}
		}
		// Another action may take an input of this name too, so its value is no evidence.
		if input := workspaceInputMention().FindStringSubmatch(line); usesAction && input != nil &&
			input[1] != config.DefaultWorkspace && !strings.Contains(input[1], "github.workspace") {
			m.add(mentions{workspaceUse: at})
		}
		if !isManual(file) && relocationMention().MatchString(line) {
			m.add(mentions{relocation: at})
		}
		if !isManual(file) && backendFileMention().MatchString(line) {
			m.add(mentions{backendFile: at})
		}
		for _, match := range varFileMention().FindAllStringSubmatch(line, -1) {
			m.varFiles = append(m.varFiles, path.Base(match[1]))
		}
		for _, match := range variableMention().FindAllStringSubmatch(line, -1) {
			m.variables = append(m.variables, match[1])
		}
	}
	return m
}

func (m *mentions) add(more mentions) {
	m.workspaceUse = cmp.Or(m.workspaceUse, more.workspaceUse)
	m.relocation = cmp.Or(m.relocation, more.relocation)
	m.backendFile = cmp.Or(m.backendFile, more.backendFile)
	m.workspaces = append(m.workspaces, more.workspaces...)
	m.varFiles = append(m.varFiles, more.varFiles...)
	m.variables = append(m.variables, more.variables...)
}

func nearestRoot(roots []*root, file string) *root {
	for _, dir := range upwards(path.Dir(file)) {
		if i := slices.IndexFunc(roots, func(r *root) bool { return r.dir == dir }); i >= 0 {
			return roots[i]
		}
	}
	return nil
}

// subjectsOf returns the roots that a file speaks of: those below the nearest folder that has
// any, or of these the ones whose paths it names. It is certain if that leaves one.
func subjectsOf(roots []*root, file, text string, inLibrary bool) (subjects []*root, isCertain bool) {
	if inLibrary && nearestRoot(roots, file) == nil {
		return nil, false
	}
	for _, dir := range upwards(path.Dir(file)) {
		below := slices.DeleteFunc(slices.Clone(roots), func(r *root) bool { return !isWithin(r.dir, dir) })
		if len(below) == 0 {
			continue
		}
		named := slices.DeleteFunc(slices.Clone(below), func(r *root) bool { return r.dir == dir || !namesFolder(text, strings.TrimPrefix(r.dir, dir+"/")) })
		if len(named) > 0 {
			below = named
		}
		return below, len(below) == 1
	}
	return nil, false
}

// namesFolder reports whether a text goes to a folder, as with cd, -chdir or a job's working-directory.
func namesFolder(text, folder string) bool {
	return strings.Contains(text, folder) &&
		regexp.MustCompile(`(?i)(?:\bcd |dir(?:ectory)?["']?[ \t]*[:=][ \t]*)["']?(?:\S*/)?`+regexp.QuoteMeta(folder)+`/?(?:[\s"'`+"`"+`;&),}]|$)`).MatchString(text)
}
