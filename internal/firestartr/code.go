package firestartr

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
	"nyl/internal/unit/exact"
)

// inlineFile is where nyl puts the text of an inline module.
const inlineFile = "main.tf"

// code is a workspace's root module.
type code struct {
	source digest.Value
	extras []extraFile
	// module is nil if it is remote.
	module *module.Module
}

type extraFile struct {
	// source starts at the worktree root.
	source, destination string
	replace             bool
	content             []byte
}

func (w *workspace) readModule(r proposal.Repository, all []*workspace) {
	w.readFiles(r)
	text := w.settings.Field("module")
	switch source := w.settings.Field("source"); {
	case strings.EqualFold(source.Text, "remote"):
		w.useRemote(text)
	case !strings.EqualFold(source.Text, "inline"):
		w.refuse(refusal(cmp.Or(source.Position, w.position()), "its source is neither Inline nor Remote"))
	case text.Text != "":
		w.useText(r, text)
	default:
		w.useFolder(r, all)
	}
}

func (w *workspace) folder() string { return path.Dir(w.claim.path) }

// readFiles lets the last entry for a destination win, as it overwrites the others in Firestartr.
func (w *workspace) readFiles(r proposal.Repository) {
	for _, entry := range w.settings.Field("files").Items() {
		extra := extraFile{source: path.Join(w.folder(), entry.Field("source").Text), destination: path.Clean(entry.Field("destination").Text)}
		var err error
		if extra.content, err = fs.ReadFile(r.Files.FS, extra.source); err != nil {
			w.refuse(refusal(entry.Position, "its file %q is not in the repository", entry.Field("source").Text).WithHint("add the file, or correct the path"))
		}
		if !fs.ValidPath(extra.destination) || extra.destination == "." {
			w.refuse(refusal(entry.Position, "the destination %q is not a file inside the workspace", entry.Field("destination").Text))
			continue
		}
		w.code.extras = append(slices.DeleteFunc(w.code.extras, func(e extraFile) bool { return e.destination == extra.destination }), extra)
	}
}

func (w *workspace) useRemote(address exact.Node) {
	w.code.source = object("module", strings.TrimSpace(address.Text))
	if address.Text == "" {
		w.refuse(refusal(w.position(), "its source is Remote, but it names no module"))
	}
	_, _, err := config.ParsePackage(digest.Object(nil).With("source", w.code.source))
	if finding.From(err, config.CodeSpec).Has(config.CodeCredential) {
		w.refuse(refusal(address.Position, "its module's address holds a credential").WithHint("remove it, and give it to Git through a credential helper"))
	}
	for i := range w.code.extras {
		w.code.extras[i].replace = true // Firestartr writes over the module's files
	}
}

func (w *workspace) useText(r proposal.Repository, text exact.Node) {
	if err := checkWrittenSecrets(text, text.Text); err != nil {
		w.refuse(finding.From(err, CodeRefused)[0].WithHint("correct that, or move the text to a .tf file beside the claim, which nyl does not copy"))
		return
	}
	w.code.source = object("inline", text.Text)
	w.keepClearOfInline()
	w.load(r, fstest.MapFS{inlineFile: {Data: []byte(text.Text)}})
}

// keepClearOfInline renames a file that has the name of nyl's. To the tool, a .tf file's name means nothing.
func (w *workspace) keepClearOfInline() {
	for i, extra := range w.code.extras {
		if extra.destination == inlineFile {
			w.code.extras[i].destination = w.code.freeName("main")
		}
	}
}

func (c code) freeName(stem string) string {
	name := stem + ".tf"
	for n := 2; name == inlineFile || slices.ContainsFunc(c.extras, func(e extraFile) bool { return e.destination == name }); n++ {
		name = stem + "-" + strconv.Itoa(n) + ".tf"
	}
	return name
}

// useFolder serves a claim for which Firestartr joins every .tf file below its folder into one.
func (w *workspace) useFolder(r proposal.Repository, all []*workspace) {
	var joined []extraFile
	for _, name := range r.Paths {
		if path.Ext(name) != ".tf" || w.folder() != "." && !strings.HasPrefix(name, w.folder()+"/") {
			continue
		}
		content, err := fs.ReadFile(r.Files.FS, name)
		if err != nil {
			w.refuse(refusal(finding.Position{File: r.Files.Display(name)}, "a file of its module can't be read"))
		}
		joined = append(joined, extraFile{source: name, content: content})
	}
	if joined == nil {
		w.refuse(refusal(w.position(), "it has no module, and its folder has no .tf file").WithHint("add the module"))
		return
	}
	if w.folderIsModule(r, joined, all) {
		w.useFolderInPlace(r, joined)
		return
	}
	w.code.source = object("inline", "# The module of "+w.claim.Field("name").Text+" is the .tf files under extraFiles.\n")
	w.keepClearOfInline()
	for _, extra := range joined {
		// No name may hide the file, or make an override file of it.
		stem := strings.TrimSuffix(strings.TrimPrefix(extra.source, w.folder()+"/"), ".tf")
		extra.destination = w.code.freeName("claim-" + strings.NewReplacer("/", "-", "_", "-").Replace(stem))
		w.code.extras = append(w.code.extras, extra)
	}
	w.load(r, fstest.MapFS{})
}

// folderIsModule reports whether the tool, run in the claim's folder, would load just what Firestartr gives it.
func (w *workspace) folderIsModule(r proposal.Repository, joined []extraFile, all []*workspace) bool {
	// The folder has one lock file, so its units must have the same providers.
	first := all[slices.IndexFunc(all, func(other *workspace) bool { return other.folder() == w.folder() })]
	if w.folder() == r.Files.Project || !w.hasProvidersOf(first) || module.AutoVarFiles(r.Disk, w.folder()) != nil {
		return false
	}
	entries, err := fs.ReadDir(r.Disk, w.folder())
	var loaded []string
	for _, entry := range entries {
		name := entry.Name()
		if !module.IsConfigFile(name, true) {
			continue
		}
		if strings.HasSuffix("_"+name, "_override.tf") || slices.ContainsFunc(w.code.extras, func(e extraFile) bool { return e.destination == name }) {
			return false
		}
		loaded = append(loaded, path.Join(w.folder(), name))
	}
	return err == nil && slices.EqualFunc(loaded, joined, func(name string, file extraFile) bool { return name == file.source })
}

func (w *workspace) useFolderInPlace(r proposal.Repository, joined []extraFile) {
	w.code.source = object("path", r.Files.Display(w.folder()))
	files := fstest.MapFS{}
	for _, file := range joined {
		files[path.Base(file.source)] = &fstest.MapFile{Data: file.content}
	}
	w.load(r, files)
	w.code.extras = slices.DeleteFunc(w.code.extras, func(e extraFile) bool { return e.source == path.Join(w.folder(), e.destination) })
	for i, extra := range w.code.extras {
		_, err := fs.Stat(r.Files.FS, path.Join(w.folder(), extra.destination))
		w.code.extras[i].replace = err == nil
	}
}

// load reads the module of some files and the extra ones. Without it, nobody can tell which values are secret.
func (w *workspace) load(r proposal.Repository, files fstest.MapFS) {
	origins := map[string]string{}
	for _, extra := range w.code.extras {
		files[extra.destination], origins[extra.destination] = &fstest.MapFile{Data: extra.content}, extra.source
	}
	var faults finding.List
	if w.code.module, faults = module.NewLoader(driver.Files{FS: files, Project: "."}, true).Load(".", module.Inputs{}); w.code.module == nil {
		f := faults[0]
		f.File = r.Files.Display(cmp.Or(origins[f.File], path.Join(w.folder(), f.File)))
		w.refuse(f)
	}
}

func (c code) keepsSecret(variable string) bool {
	return c.module != nil && (c.module.Variables[variable].Sensitive || c.module.Variables[variable].Ephemeral)
}

// setByFiles returns the variables of the *.auto.tfvars among the files. In Firestartr, those win over the values.
func (c code) setByFiles() (names []string) {
	for _, extra := range c.extras {
		if path.Dir(extra.destination) == "." && strings.HasSuffix(strings.TrimSuffix(extra.destination, ".json"), ".auto.tfvars") {
			values, _ := module.ReadVarFile(extra.destination, extra.content) // validation reports a fault
			names = slices.AppendSeq(names, maps.Keys(values))
		}
	}
	return names
}

func (c code) extraFiles(project driver.Files) digest.Value {
	var entries []digest.Value
	for _, extra := range c.extras {
		entry := object("source", project.Display(extra.source)).With("destination", digest.String(extra.destination))
		if extra.replace {
			entry = entry.With("replace", digest.Bool(true))
		}
		entries = append(entries, entry)
	}
	return proposal.Literal(digest.Array(entries...))
}

func object(name, text string) digest.Value {
	return digest.Object(nil).With(name, digest.String(text))
}
