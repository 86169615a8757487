package receipt

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"nyl/internal/git"
	"nyl/internal/testenv"
	"nyl/internal/unit"
)

// The sample of format 1 is as it was released. Never change what it holds.
const (
	formatOneSample = "testdata/format-1"
	formatTwoSample = "testdata/format-2"
	recordInSample  = "/units/database.json"
	sampleRecord    = formatOneSample + recordInSample
)

func TestEachFormatOpensWhole(t *testing.T) {
	t.Parallel()
	for _, sample := range []string{formatOneSample, formatTwoSample} {
		repo := testenv.NewRepo(t)
		check(t, os.CopyFS(repo.Dir, os.DirFS(sample)))
		repo.Git("update-ref", localState, repo.Commit("sample"))
		state := must(open(t, repo, "").Read(t.Context(), prod))(t)
		for file, got := range map[string][]byte{
			sample + "/" + headerFile: must(encode(state.Header))(t),
			sample + recordInSample:   must(encode(state.Records["database"]))(t),
		} {
			if !bytes.Equal(got, must(os.ReadFile(file))(t)) {
				t.Errorf("%s came back as:\n%s", file, got)
			}
		}
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(must(os.ReadFile(sampleRecord))(f))
	for _, seed := range []string{`null`, `{"name":"database","uid":"1","kind":"Command","receipt":{}}`, `{"name":"database","uid":"1","kind":"Command"}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		first, err := decodeRecord("database", content, git.SHA1)
		if err != nil {
			return
		}
		// One round may drop what is empty; from then on the bytes must stay.
		stored := content
		for round := range 3 {
			previous := stored
			stored = must(encode(first))(t)
			first = must(decodeRecord("database", stored, git.SHA1))(t)
			if round == 2 && !bytes.Equal(stored, previous) {
				t.Fatalf("%s\nbecame\n%s", previous, stored)
			}
		}
	})
}

// seed stores records such as a unit has after one run.
func seed(b *testing.B, s *Store, count int) {
	b.Helper()
	sample := must(decodeRecord("database", must(os.ReadFile(sampleRecord))(b), git.SHA1))(b)
	_, sample.Sent.Source.Tree, _ = s.at.Repo.ResolveCommit(b.Context(), "HEAD")
	sample.Sent.Source.Remote, sample.Sent.Source.Untracked = "", false
	records := manyRecords("unit", count)
	for _, r := range records {
		r.Sent, r.Native, r.Receipt = sample.Sent, sample.Native, sample.Receipt
	}
	write(b, s, put(records...))
}

func BenchmarkRead(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			s := open(b, newProject(b), "")
			seed(b, s, count)
			for b.Loop() {
				must(localStore(s.at).Read(b.Context(), prod))(b)
			}
		})
	}
}

func BenchmarkDecodeRecord(b *testing.B) {
	content := must(os.ReadFile(sampleRecord))(b)
	for b.Loop() {
		must(decodeRecord("database", content, git.SHA1))(b)
	}
}

func BenchmarkCommit(b *testing.B) {
	for _, count := range []int{200, 2000} {
		_, _, shared := newSharedOver(b, overHTTP)
		for name, s := range map[string]*Store{"local": open(b, newProject(b), ""), "shared": shared} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				seed(b, s, count)
				w := lock(b, s)
				for i := 0; b.Loop(); i++ {
					check(b, w.Commit(b.Context(), put(record(unit.Name(fmt.Sprint("new-", i))))))
				}
			})
		}
	}
}
