package tofu

import (
	"cmp"
	"encoding/json"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/secret"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// mostDiagnosticBytes bounds a finding's message. The transcript has the rest.
const mostDiagnosticBytes = 8 << 10

var (
	rawStateStart = lazy.Regexp(`(?m)^\{\s*"(?:version|serial|lineage|meta|encrypted_data)"\s*:`)
	errorPlace    = lazy.Regexp(`(?m)^Error: .*\n\n(?: +with .*\n)? +on (.+?\.(?:tf|tofu)(?:\.json)?) line (\d+)`)
	lockDetail    = lazy.Regexp(`(?m)^ +(ID|Who|Created): +(\S.*)$`)
	httpLockID    = lazy.Regexp(`HTTP remote state already locked: ID=(\S+)`)
	staleLockFile = lazy.Regexp(`Provider dependency changes detected|Inconsistent dependency lock file|` +
		`match any of the checksums|does not match configured version constraint`)
	preventsDestroy = lazy.Regexp(`(?:Instance|Resource instance) cannot be destroyed`)
	truncatedState  = lazy.Regexp(`(?i)(?:loading|refreshing|load) (?:the )?state[^.]*unexpected EOF`)
)

// cutRawState takes out of the tool's standard error the state that it prints
// there when it can write it nowhere else. The rest is made printable.
func cutRawState(stderr string) (rest string, state []byte) {
	rest, state = splitState(secret.Printable(stderr))
	// A state's values may hold any character, so it is taken as printed unless colours are in the way.
	if _, exact := splitState(stderr); exact != nil {
		state = exact
	}
	return rest, state
}

func splitState(text string) (rest string, state []byte) {
	start := rawStateStart().FindStringIndex(text)
	if start == nil {
		return text, nil
	}
	before := text[:start[0]] + "(the raw state is not shown)\n"
	decoder := json.NewDecoder(strings.NewReader(text[start[0]:]))
	var document json.RawMessage
	if err := decoder.Decode(&document); err != nil {
		return before, nil
	}
	after, _ := splitState(text[start[0]+int(decoder.InputOffset()):])
	return before + after, document
}

// explainer turns a failed command into findings that are masked and say what to do.
type explainer struct {
	unit *unitRun
	tool *tool
}

// shorten takes out the folders that will be gone when a diagnostic is read.
func (e explainer) shorten(text string) string {
	folders := e.unit.request.Folders
	return strings.NewReplacer(
		e.unit.private(variablesFile), "spec.variables", e.unit.private(backendFile), "spec.backend",
		folders.Private+"/", "", folders.Source+"/", "/", folders.Worktree+"/", "/",
	).Replace(text)
}

// explain logs a failed call's diagnostics and turns them into a Failure.
func (e explainer) explain(failed *callError) *driver.Failure {
	diagnostics := strings.TrimSpace(e.shorten(e.unit.masks.present(failed.stderr)))
	if diagnostics != "" {
		e.unit.logf("%s", diagnostics)
	}
	if locked, ok := e.heldLock(failed); ok {
		return &driver.Failure{Findings: e.unit.host.Masker.MaskFindings(finding.List{locked}), NonRetryable: true}
	}
	if e.chunked(failed) {
		return &driver.Failure{Findings: finding.List{e.chunkedFinding()}}
	}
	found := finding.Errorf(CodeFailed, "%s %s %s", e.unit.kind.Executable, failed.command, e.ending(failed)).At(e.place(diagnostics))
	if diagnostics != "" {
		found.Message += ":\n" + clip(diagnostics)
	}
	return &driver.Failure{Findings: finding.List{e.advise(found, failed)}}
}

// clip bounds a text that is already masked.
func clip(text string) string {
	if len(text) > mostDiagnosticBytes {
		return strings.ToValidUTF8(text[:mostDiagnosticBytes], "") + "…"
	}
	return text
}

func (e explainer) ending(failed *callError) string {
	switch {
	case failed.died():
		return "died (" + failed.exit.String() + ")"
	case failed.interrupted():
		return "was interrupted"
	case failed.exit != nil:
		return "failed"
	}
	// What follows the first line is the tool's standard error, unmasked.
	cause, _, _ := strings.Cut(failed.cause.Error(), "\n")
	return "could not be run: " + e.unit.masks.present(cause)
}

func (e explainer) advise(found finding.Finding, failed *callError) finding.Finding {
	switch {
	case staleLockFile().MatchString(failed.folded()):
		found.Code = config.CodeLockFile
		return found.WithHint("run `nyl update provider-locks --platform %s` and commit %s; "+
			"a provider must stay in required_providers until its last resource is destroyed", e.tool.platform, module.LockFile)
	case failed.says("Saved plan is stale"), failed.says("Saved plan does not match the given state"):
		return found.WithHint("the state changed after the plan was made, and nothing was applied; run `nyl reconcile %s` again", e.unit.selection())
	case failed.says("approval for state migration"):
		return found.WithHint("a terraform.tfstate is committed in the module's folder; move that state to the unit's backend and remove the file from Git")
	case failed.says("decryption failed for all provided methods"):
		return found.WithHint("the state is encrypted under another key; to change keys, keep the old as a fallback and run `nyl reconcile %s --rewrite-state`", e.unit.selection())
	case failed.says("encountered unencrypted payload"):
		return found.WithHint("the state is not encrypted yet; add a fallback to an unencrypted method, and run `nyl reconcile %s --rewrite-state`", e.unit.selection())
	case failed.says("can not be read without an encryption configuration"):
		return found.WithHint("the state is encrypted; restore the encryption block, or admit %s through the unit's env", encryptionVariable)
	case preventsDestroy().MatchString(failed.folded()) && e.unit.request.Operation == driver.OperationDestroy:
		return found.WithHint("commit the module without prevent_destroy, then run `nyl teardown %s --source REV`", e.unit.selection())
	case failed.interrupted() || failed.died():
		return found.WithHint("`nyl plan %s` shows what is left to do", e.unit.selection())
	}
	hint := e.unit.request.CheckoutHint(e.unit.masks.present(failed.stderr))
	if failed.command == "init" {
		hint = withheldHint(failed.folded(), e.unit.request.Withheld)
	}
	return found.WithHint("%s", cmp.Or(hint, "fix the cause and run the command again"))
}

// heldLock recognises a lock that another run holds. The same heading also
// covers a refused credential and a state that can't be decrypted.
func (e explainer) heldLock(failed *callError) (finding.Finding, bool) {
	_, details, hasDetails := strings.Cut(failed.stderr, "Lock Info:")
	if !failed.says("Error acquiring the state lock") {
		return finding.Finding{}, false
	}
	again := "`nyl recover " + e.unit.selection() + " --retry --reason …`"
	if e.unit.backendType() == "pg" {
		// Its details are those of the run that was refused, not of the holder.
		return finding.Errorf(CodeStateLocked, "another database session holds the native state's lock").
				WithHint("the lock ends with that session; then run %s", again),
			failed.says("already locked") || failed.says("Cannot lock workspace")
	}
	lock := map[string]string{}
	for _, detail := range lockDetail().FindAllStringSubmatch(details, 3) {
		lock[detail[1]] = detail[2]
	}
	if !hasDetails || lock["ID"] == "" {
		return finding.Finding{}, false
	}
	holder := "by " + lock["Who"] + " since " + lock["Created"]
	if id := httpLockID().FindStringSubmatch(failed.folded()); id != nil && id[1] != lock["ID"] {
		// Some versions of the http backend give their own details too.
		lock["ID"], holder = id[1], "by a run that the backend doesn't name"
	}
	return finding.Errorf(CodeStateLocked, "the native state is locked %s, with lock id %s", holder, lock["ID"]).
		WithHint("let that run end. If it is dead: `nyl hold %[1]s --reason …`, `nyl exec %[1]s --reason … -- force-unlock %[2]s`, "+
			"`nyl resume %[1]s`. Then %[3]s", e.unit.selection(), secret.ShellWords(lock["ID"]), again), true
}

// place returns where the first error points, if that is a file of the project.
func (e explainer) place(diagnostics string) finding.Position {
	folders := e.unit.request.Folders
	match := errorPlace().FindStringSubmatch(diagnostics)
	if match == nil || folders.Source != folders.Worktree || within(e.unit.dataDir(), filepath.Join(e.unit.root.Dir, match[1])) {
		return finding.Position{}
	}
	file, err := filepath.Rel(folders.Worktree, filepath.Join(e.unit.root.Dir, match[1]))
	if err != nil || !filepath.IsLocal(file) || !exists(filepath.Join(folders.Worktree, file)) {
		return finding.Position{}
	}
	line, _ := strconv.Atoi(match[2])
	return finding.Position{File: driver.Files{Project: path.Clean(folders.Project)}.Display(file), Line: line}
}

func (e explainer) unreadable(what string, err error) finding.Finding {
	return finding.Errorf(CodeUnreadable, "the %s that %s printed can't be read: %s", what, e.unit.kind.Executable, e.unit.masks.present(err.Error())).
		WithHint("check that %s is the tool itself and no wrapper that alters its output; if it is new, upgrade nyl", e.tool.cli.ExecPath())
}

func (e explainer) chunked(failed *callError) bool {
	return e.unit.inKubernetes() && truncatedState().MatchString(failed.folded())
}

func (e explainer) chunkedFinding() finding.Finding {
	if e.unit.kind.isOpenTofu() {
		return finding.Errorf(CodeStateChunked, "the state's Secret holds only its beginning: Terraform has split it into -part-N Secrets, which OpenTofu can't read").
			WithHint("with kind: Terraform, shrink the state below %d KiB or move it to another backend; then change the kind", secretLimit>>10)
	}
	if !e.tool.installed().splitsState() {
		return finding.Errorf(CodeStateChunked, "the state is split over several Secrets, which Terraform %s can't read", e.tool.version).
			WithHint("use Terraform 1.6 or later")
	}
	return finding.Errorf(CodeStateChunked, "the state is split over several Secrets, and one of its -part-N Secrets is missing").
		WithHint("restore that Secret from a backup")
}
