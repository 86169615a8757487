package scaffold

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// settingsFile is a file for -backend-config or -var-file.
type settingsFile struct {
	path string
	// name is the environment that its path names, or "". folder is what its folders alone name.
	name, folder string
	values       map[string]digest.Value
	faults       finding.List
}

// settingsFiles is those that lie with a root, and that the tool does not load by itself.
type settingsFiles struct{ backends, variables []settingsFile }

// findSettingsFiles also looks beside a root that has none, if no other root there could be meant.
func findSettingsFiles(r proposal.Repository, roots []*root) {
	for _, candidate := range roots {
		candidate.files = candidate.ownSettingsFiles()
		parent := path.Dir(candidate.dir)
		isAlone := !slices.ContainsFunc(roots, func(other *root) bool {
			return other != candidate && isWithin(other.dir, parent) && (other.isPartial() || !candidate.isPartial())
		})
		if len(candidate.files.backends)+len(candidate.files.variables) == 0 && candidate.dir != r.Files.Project && isAlone {
			candidate.files = candidate.settingsFilesBelow(parent)
		} else if len(candidate.files.backends) == 0 && candidate.dir != r.Files.Project {
			candidate.files.backends = candidate.sharedBackendFiles(parent)
		}
	}
}

// sharedBackendFiles returns those that name only a store, for a root whose block gives only its key in that store.
func (r *root) sharedBackendFiles(top string) []settingsFile {
	key := keySetting(r.backendType())
	if !r.isPartial() || config.IsEmpty(r.module.Backend.Settings[key].Value) {
		return nil
	}
	files := r.settingsFilesBelow(top).backends
	if slices.ContainsFunc(files, func(file settingsFile) bool { _, has := file.values[key]; return has }) {
		return nil // they are some other root's
	}
	return files
}

func (r *root) ownSettingsFiles() settingsFiles { return r.settingsFilesBelow(r.dir) }

func (r *root) settingsFilesBelow(top string) (files settingsFiles) {
	const deepest = 3
	if r.module == nil {
		return files
	}
	disk := r.repository.Disk
	automatic := module.AutoVarFiles(disk, r.dir)
	// What can't be read is no evidence.
	_ = fs.WalkDir(disk, top, func(name string, entry fs.DirEntry, err error) error {
		inside := strings.TrimPrefix(name, top+"/")
		switch {
		case err != nil || name == top || slices.Contains(automatic, name):
		case !entry.IsDir():
			files.add(r, name, inside)
		case strings.Count(inside, "/") >= deepest || strings.HasPrefix(entry.Name(), ".") || isSample(inside) ||
			hasFolder(inside, "node_modules", "tests") || holdsModule(disk, name):
			return fs.SkipDir
		}
		return nil
	})
	return files
}

func holdsModule(disk fs.FS, dir string) bool {
	entries, _ := fs.ReadDir(disk, dir)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return module.IsConfigFile(entry.Name(), true) })
}

func (files *settingsFiles) add(r *root, name, inside string) {
	extension := path.Ext(strings.TrimSuffix(name, ".json"))
	words := wordsOf(inside)
	isVarFile := extension == ".tfvars"
	saysBackend := extension == ".tfbackend" || slices.ContainsFunc(words, func(word string) bool { return word == "backend" || word == "backends" })
	if !slices.Contains([]string{".tfvars", ".tfbackend", ".backend", ".hcl", ".conf", ".config", ".tfconfig", ".cfg"}, extension) || isSample(strings.Join(words, "/")) {
		return
	}
	file := r.readSettingsFile(name)
	file.name, file.folder = r.environmentIn(inside), r.environmentIn(path.Dir(inside))
	keys := slices.Collect(maps.Keys(file.values))
	setsVariable := slices.ContainsFunc(keys, func(key string) bool { _, ok := r.module.Variables[key]; return ok })
	locates := slices.ContainsFunc(keys, func(key string) bool { return isLocating(r.backendType(), key) })
	// Where the block is whole, a file that is named so and locates nothing may be another program's.
	mayComplete := saysBackend && !setsVariable && r.isPartial()
	switch {
	case r.module.Backend != nil && (strings.HasSuffix(extension, "backend") || locates && (saysBackend || !setsVariable) || mayComplete):
		files.backends = append(files.backends, file)
	case isVarFile && (setsVariable || len(keys) == 0):
		if saysBackend { // here the word names a part of the system
			file.name = r.environmentIn(strings.ReplaceAll(inside, "backend", "back"))
		}
		files.variables = append(files.variables, file)
	}
}

func (r *root) readSettingsFile(name string) settingsFile {
	file := settingsFile{path: name}
	content, err := fs.ReadFile(r.repository.Disk, name)
	if err != nil {
		file.faults = finding.List{undecided("the file %s can't be read", r.shown(name)).WithHint("put it in place")}
		return file
	}
	file.values, err = module.ReadVarFile(r.shown(name), content)
	file.faults = finding.From(err, module.CodeSyntax)
	return file
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune("/._- ", r) })
}

// environmentIn returns what is left of a path without the words that only say what sort of file it is.
func (r *root) environmentIn(name string) string {
	generic := strings.Fields(`env envs environment environments stages workspace workspaces var vars variable variables tfvars values inputs params
		parameters settings conf config configs configuration cfg tfconfig backend backends tfbackend state tfstate remote terraform tofu tf hcl json auto
		common shared defaults secret secrets private credentials`)
	isGeneric := func(word string) bool {
		return slices.Contains(generic, strings.ToLower(word)) || word == r.backendType()
	}
	var kept []string
	for _, part := range strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '.' }) {
		words := strings.FieldsFunc(part, func(r rune) bool { return r == '-' || r == '_' })
		// Only the ends are trimmed, so that a workspace's name keeps its spelling.
		for len(words) > 0 && isGeneric(words[0]) {
			part, words = strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(part, "-_"), words[0]), "-_"), words[1:]
		}
		for len(words) > 0 && isGeneric(words[len(words)-1]) {
			part, words = strings.TrimRight(strings.TrimSuffix(part, words[len(words)-1]), "-_"), words[:len(words)-1]
		}
		if len(words) > 0 && !slices.Contains(kept, part) {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "-")
}

// isLocating reports whether a setting takes part in saying where a state is.
func isLocating(backendType, setting string) bool {
	return slices.Contains(config.LocatingSettings(backendType), setting) || setting == keySetting(backendType) ||
		slices.Contains([]string{"workspace_key_prefix", "workspace_dir"}, setting)
}

// keySetting names the setting that tells a state from the others in its store.
func keySetting(backendType string) string {
	switch backendType {
	case "gcs":
		return "prefix"
	case "consul", localBackend:
		return "path"
	case "kubernetes":
		return "secret_suffix"
	case "pg":
		return "schema_name"
	case "http":
		return "address"
	}
	return "key"
}

func namesOf(files []settingsFile) (names []string) {
	for _, file := range files {
		if file.name != "" {
			names = append(names, file.name)
		}
	}
	return sortedSet(names)
}

// filesFor returns the files that all environments share, and then those of one.
func filesFor(files []settingsFile, name string) (chosen []settingsFile) {
	for _, file := range files {
		if file.name == "" {
			chosen = append(chosen, file)
		}
	}
	isOwn := func(file settingsFile) bool { return name != "" && (file.name == name || file.folder == name) }
	// A file such as prod/common.tfvars serves the environments in the folders below it.
	for _, file := range files {
		isBelow := func(other settingsFile) bool {
			return isOwn(other) && isWithin(path.Dir(path.Dir(other.path)), path.Dir(file.path))
		}
		if file.name != "" && file.name == file.folder && !isOwn(file) && slices.ContainsFunc(files, isBelow) {
			chosen = append(chosen, file)
		}
	}
	return append(chosen, slices.DeleteFunc(slices.Clone(files), func(file settingsFile) bool { return !isOwn(file) })...)
}

// spareAlternatives returns those for which there is no backend file.
func (files settingsFiles) spareAlternatives() []string {
	return slices.DeleteFunc(files.alternatives(), func(name string) bool { return slices.Contains(namesOf(files.backends), name) })
}

// alternatives returns the names of the var files that stand for environments: those that are
// named like one, and those that set a variable which a file of another name sets too.
func (files settingsFiles) alternatives() (names []string) {
	nameOf := func(file settingsFile) string {
		if file.folder != "" && isStage(file.folder) {
			return file.folder
		}
		return file.name
	}
	for _, file := range files.variables {
		overlaps := slices.ContainsFunc(files.variables, func(other settingsFile) bool {
			return other.name != "" && nameOf(other) != nameOf(file) &&
				slices.ContainsFunc(slices.Collect(maps.Keys(file.values)), func(key string) bool { _, ok := other.values[key]; return ok })
		})
		if file.name != "" && (overlaps || isStage(file.name)) {
			names = append(names, nameOf(file))
		}
	}
	return sortedSet(names)
}
