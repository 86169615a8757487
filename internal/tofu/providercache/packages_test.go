package providercache

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

func TestARunReadsAPackageOnceAndBelievesNoForgedNote(t *testing.T) {
	c, p := viewOf(t, t.TempDir()), Provider{Source: "example.test/acme/a", Version: "1.0.0"}
	folder, noteFile := c.entry(c.Shared, p), c.note(p, ".hash.json")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.MkdirAll(folder, 0o700))
	for _, name := range []string{"README", "terraform-provider-a-helper", "terraform-provider-a_v1"} {
		must(os.WriteFile(filepath.Join(folder, name), []byte("code"), 0o700))
	}
	hash, err := HashPackage(folder)
	must(err)
	p.Hashes = []string{hash}
	readNote := func() (note hashNote) {
		content, err := os.ReadFile(noteFile)
		must(err)
		must(json.Unmarshal(content, &note))
		return note
	}

	// Each reading of the package leaves a proof.
	for i, run := range []struct {
		secret   string
		readings int
	}{{"one", 1}, {"one", 1}, {"two", 2}, {"one", 2}, {"", 3}, {"", 4}} {
		c.RunSecret = run.secret
		found, err := c.Verify(t.Context(), p)
		if got := len(readNote().Proofs); err != nil || got != run.readings || filepath.Base(found.Executable) != "terraform-provider-a_v1" {
			t.Fatalf("call %d: got %+v, %v and %d readings", i, found, err, got)
		}
	}

	must(os.WriteFile(filepath.Join(folder, "terraform-provider-a_v1"), []byte("altered"), 0o700))
	forged := readNote()
	forged.Stamp, err = stampOf(folder)
	must(err)
	forged.Proofs = append(forged.Proofs, forged.proof(""), forged.proof("a guess"))
	content, _ := json.Marshal(forged)
	must(os.WriteFile(noteFile, content, 0o600))
	if linked, err := c.link(t.Context(), p); !linked {
		t.Fatalf("the forgery does not even pass for a note: %v", err)
	}
	c.RunSecret = "one"
	if _, err := c.Verify(t.Context(), p); err == nil {
		t.Error("an altered package passed")
	}
	if _, err := os.Lstat(c.entry(c.Private, p)); err == nil {
		t.Error("the altered package is still offered to the tool")
	}
}
