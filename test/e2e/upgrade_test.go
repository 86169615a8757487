package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// releasedData is what the release that knows only state format 1 wrote and printed. Its make.sh made it.
const releasedData = "testdata/released"

// A team upgrades one machine at a time, so today's nyl must carry on from the
// release's state, and write nothing that the release would refuse.
func TestUpgradeFromTheRelease(t *testing.T) {
	t.Parallel()
	for _, place := range testenv.ByEffort([]string{"local"}, []string{"local", "shared"}) {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			p, store, ref := openReleasedProject(t, place)
			released := store.Git("rev-parse", ref)

			wantReadAsTheReleaseDid(t, p)
			p.JSON(0, "reconcile", "-l", "group=current").WantExecuted()
			p.JSON(0, "reconcile", "-e", "global").WantExecuted().WantStates("zone=current")
			if store.Git("rev-parse", ref) != released {
				t.Errorf("with nothing to do, nyl wrote:\n%s", store.Git("log", "--patch", released+".."+ref))
			}

			wantApprovedByTheReleasedReview(t, p)
			p.JSON(0, "reconcile", "--allow-teardown", "-u", "left", "-u", "left-terraform", "-u", "left-command").
				WantStates("left=removed", "left-terraform=removed", "left-command=removed")
			destroyed := strings.Fields(readTestFile(t, filepath.Join(p.Getenv("HOME"), "destroyed")))
			if want := []string{"left-command", "left-terraform", "left"}; !slices.Equal(destroyed, want) {
				t.Errorf("destroyed %v, want %v", destroyed, want)
			}

			// The release's stops still hold, and each of these writes another part of a record.
			p.JSON(4, "reconcile", "-u", "failed", "-u", "failed-command", "-u", "uncertain-command", "-u", "repaired", "-u", "rescued", "-u", "held").
				WantExecuted("failed").
				WantStates("failed=failed", "failed-command=failed", "uncertain-command=uncertain", "repaired=awaiting-approval", "rescued=held", "held=held").
				WantFinding("NYL-STATE-RESCUED", filepath.Join(p.Dir, ".git", "nyl", "rescued"))
			p.JSON(2, "verify", "-u", "drifted", "-u", "database").WantStates("drifted=drifted", "database=current")
			p.JSON(0, "recover", "-u", "uncertain-command", "--retry", "--reason", "it never started")
			p.JSON(0, "hold", "-u", "seed", "--reason", "under repair")
			p.JSON(0, "resume", "-u", "held")
			wantOnlyFormat1(t, store, released, ref)
		})
	}
}

// openReleasedProject returns the clone in which the release ran, with local or
// shared state, and the repository and the ref that hold its environment prod.
func openReleasedProject(t *testing.T, place string) (p *harness.Project, store *testenv.Repo, ref string) {
	t.Helper()
	all := testenv.NewRepo(t)
	load := exec.CommandContext(t.Context(), testenv.Tool(t, "git"), "fast-import", "--quiet")
	load.Dir, load.Env = all.Dir, testenv.Environ(t)
	load.Stdin = strings.NewReader(readTestFile(t, releasedData+"/repositories.fast-import"))
	if output, err := load.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	p = harness.NewProject(t)
	p.Setenv("NYL_ENVIRONMENT=prod")
	p.Git("fetch", "--quiet", "--update-head-ok", all.Dir, "refs/"+place+"/*:refs/*")
	p.Git("reset", "--quiet", "--hard")
	for from, to := range map[string]string{"native": p.Getenv("NYL_STATE_DIR"), "rescued": filepath.Join(p.Dir, ".git", "nyl", "rescued")} {
		if err := os.CopyFS(to, os.DirFS(filepath.Join(releasedData, from))); err != nil {
			t.Fatal(err)
		}
	}
	if place == "local" {
		return p, p.Repo, "refs/nyl/main/prod/state"
	}
	origin := testenv.NewRepo(t)
	origin.Git("fetch", "--quiet", "--update-head-ok", all.Dir, "refs/origin/*:refs/*")
	p.Git("remote", "add", "origin", origin.Dir)
	return p, origin, "refs/heads/nyl-state/main/prod/state"
}

func wantReadAsTheReleaseDid(t *testing.T, p *harness.Project) {
	t.Helper()
	status, released := p.JSON(0, "status"), releasedReport(t, "status.json")
	if got, want := slices.Sorted(maps.Keys(status.Units)), slices.Sorted(maps.Keys(released.Units)); !slices.Equal(got, want) {
		t.Errorf("the units are %v, want %v", got, want)
	}
	for name, want := range released.Units {
		if got := status.Units[name]; got.State != want.State || got.ExecutionKey != want.ExecutionKey {
			t.Errorf("%s is %s with the key %q %q; the release had it %s with %q",
				name, got.State, got.ExecutionKey, got.Reasons, want.State, want.ExecutionKey)
		}
	}

	// Shared state has further events, which came after it was published.
	history, want := p.JSON(0, "history").History, releasedReport(t, "history.json").History
	if got := history[max(0, len(history)-len(want)):]; !slices.Equal(got, want) {
		t.Errorf("the history starts with\n%v\nwant\n%v", got, want)
	}

	outputs := p.Run("get", "outputs", "-l", "group=current", "-o", "json").Want(0).Stdout
	if want := readTestFile(t, releasedData+"/outputs.json"); outputs != want {
		t.Errorf("the outputs are\n%swant\n%s", outputs, want)
	}
}

func wantApprovedByTheReleasedReview(t *testing.T, p *harness.Project) {
	t.Helper()
	review := filepath.Join(testenv.Root(t), "test", "e2e", releasedData, "review.json")
	run := p.Run("reconcile", "-l", "group=reviewed", "--approve-plan", review, "-o", "json").Report()
	run.WantStates("edited=current", "awaiting=current", "awaiting-command=current")
	for name, reviewed := range releasedReport(t, "review.json").Units {
		if got := run.Units[name]; reviewed.ChangeDigest != "" && (!got.Executed || got.ChangeDigest != reviewed.ChangeDigest) {
			t.Errorf("%s was not applied by its reviewed digest %s: %s", name, reviewed.ChangeDigest, run.Result)
		}
	}
}

// wantOnlyFormat1 checks each file that a commit since the release's has written.
// The last commit alone would not do, since it has no open attempt.
func wantOnlyFormat1(t *testing.T, store *testenv.Repo, released, ref string) {
	t.Helper()
	samples := filepath.Join(testenv.Root(t), "internal", "receipt", "testdata", "format-1")
	changes := strings.FieldsFunc(store.Git("log", "--raw", "--no-abbrev", "--no-renames", "--format=", "--diff-filter=d", released+".."+ref),
		func(r rune) bool { return r == '\n' })
	if len(changes) == 0 {
		t.Fatal("nothing was written")
	}
	for _, change := range changes {
		fields := strings.Fields(change) // two modes, two blobs, the action and the path
		blob, file, sample := fields[3], fields[5], "units/database.json"
		if file == "state.json" {
			sample = file
		} else if isRecord, _ := path.Match("units/*.json", file); !isRecord {
			t.Errorf("the release does not know the file %s", file)
			continue
		}
		known := storedFields(t, readTestFile(t, filepath.Join(samples, sample)))
		for _, field := range storedFields(t, store.Git("cat-file", "blob", blob)) {
			if !slices.Contains(known, field) {
				t.Errorf("the release does not know %s, in %s", field, file)
			}
		}
	}
	for commit := range strings.FieldsSeq(store.Git("log", "--format=%H", ref, "--", "state.json")) {
		if header := store.Git("show", commit+":state.json"); !strings.Contains(header, `"formatVersion": 1,`) {
			t.Errorf("the state left format 1:\n%s", header)
		}
	}
}

// storedFields lists the paths of a document's fields, down to the maps whose keys the user chooses.
func storedFields(t *testing.T, document string) (paths []string) {
	t.Helper()
	usersMaps := []string{"labels", "fields", "envValues", "envSecrets", "bound", "parts", "tracked", "artifacts"}
	var walk func(at string, value json.RawMessage)
	walk = func(at string, value json.RawMessage) {
		var list []json.RawMessage
		var object map[string]json.RawMessage
		switch {
		case slices.Contains(usersMaps, path.Base(at)), at == "/receipt/outputs":
		case json.Unmarshal(value, &list) == nil:
			for _, element := range list {
				walk(at, element)
			}
		case json.Unmarshal(value, &object) == nil:
			for key, member := range object {
				if at == "/sent/spec/outputs" {
					key = "NAME"
				}
				paths = append(paths, at+"/"+key)
				walk(at+"/"+key, member)
			}
		}
	}
	if walk("", json.RawMessage(document)); len(paths) == 0 {
		t.Fatalf("this is no JSON object: %s", document)
	}
	return paths
}

func releasedReport(t *testing.T, name string) harness.Report {
	t.Helper()
	report, err := harness.ParseReport(readTestFile(t, filepath.Join(releasedData, name)))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return report
}

func readTestFile(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
