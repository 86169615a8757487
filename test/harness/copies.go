package harness

import (
	"crypto/rand"
	"os"
	"os/exec"
	"testing"
)

// OnCopies runs an experiment on copies of the folders, and then puts the originals back.
// The copies stand at the originals' paths, since those are in states, digests and printed commands.
func OnCopies(t testing.TB, folders []string, experiment func()) {
	t.Helper()
	for _, folder := range folders {
		original := folder + "." + rand.Text() // an experiment may hold another
		must(t, os.Rename(folder, original))
		defer func() {
			must(t, os.RemoveAll(folder))
			must(t, os.Rename(original, folder))
		}()
		// os.CopyFS would lose the modes and times, which nyl and Git both read.
		if output, err := exec.Command("cp", "-a", original, folder).CombinedOutput(); err != nil {
			t.Fatalf("copying %s: %v\n%s", folder, err, output)
		}
	}
	experiment()
}

// OnCopy runs an experiment and then undoes all that it did to the project: its
// repository, its native states, its home folder and its cues.
func (p *Project) OnCopy(experiment func()) {
	p.t.Helper()
	OnCopies(p.t, []string{p.Dir, p.Getenv("HOME"), p.Getenv("NYL_STATE_DIR"), p.Getenv("NYL_RUN_DIR")}, experiment)
}
