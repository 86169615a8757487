package schema

import (
	"bytes"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func entry(number protowire.Number, name string) []byte {
	return appendBytes(nil, number, appendBytes(appendBytes(nil, keyField, []byte(name)), 2, []byte("its schema")))
}

func TestCutDropsOnlyUnwantedTypes(t *testing.T) {
	var whole, want []byte
	for number := protowire.Number(1); number < 20; number++ {
		whole = slices.Concat(whole, entry(number, "used"), entry(number, "unused"))
		if want = append(want, entry(number, "used")...); !slices.Contains([]protowire.Number{2, 3, 8, 9, 11}, number) {
			want = append(want, entry(number, "unused")...)
		}
	}
	cut, omitted := Schema{Answer: whole, Identities: append(entry(1, "used"), entry(1, "other")...)}.
		Cut(func(name string) bool { return name == "used" })
	if !bytes.Equal(cut.Answer, want) || !bytes.Equal(cut.Identities, entry(1, "used")) {
		t.Errorf("got %q and %q", cut.Answer, cut.Identities)
	}
	if names := slices.Sorted(maps.Keys(omitted)); !slices.Equal(names, []string{"other", "unused"}) {
		t.Errorf("omitted %q", names)
	}
}

func TestOnlyASoundAnswerIsAccepted(t *testing.T) {
	diagnostic := func(severity uint64) []byte {
		return appendBytes(entry(2, "a"), schemaLayout.diagnostics, appendVarint(nil, severityField, severity))
	}
	for name, row := range map[string]struct {
		answer []byte
		sound  bool
	}{
		"with a warning": {diagnostic(2), true},
		"with an error":  {diagnostic(severityError), false},
		"cut short":      {entry(2, "a")[:5], false},
	} {
		if err := schemaLayout.check(row.answer); (err == nil) != row.sound {
			t.Errorf("an answer %s gave %v", name, err)
		}
	}
}

func TestAKeyCoversWhatCanChangeASchema(t *testing.T) {
	base := KeyOf("h1:a", []string{"TOKEN=one", "BETA=true"})
	for name, row := range map[string]struct {
		key  Key
		same bool
	}{
		"another secret and order": {KeyOf("h1:a", []string{"BETA=true", "TOKEN=two"}), true},
		"variables of the unit":    {KeyOf("h1:a", []string{"TOKEN=one", "BETA=true", "TF_VAR_x=1", "NYL_UNIT=a"}), true},
		"another package":          {KeyOf("h1:b", []string{"TOKEN=one", "BETA=true"}), false},
		"another switch":           {KeyOf("h1:a", []string{"TOKEN=one", "BETA=false"}), false},
		"a variable emptied":       {KeyOf("h1:a", []string{"TOKEN=one", "BETA=true", "TOKEN="}), false},
	} {
		if (row.key == base) != row.same {
			t.Errorf("%s: the key is the same: %t", name, !row.same)
		}
	}
}

func TestADamagedFileIsMadeAgain(t *testing.T) {
	cache := Cache{Dir: t.TempDir(), Unwritable: func(err error) { t.Error(err) }}
	want := Schema{Protocol: 6, Answer: entry(2, "a"), HasIdentities: true, Identities: []byte{}}
	get := func(key Key) (fetched bool) {
		t.Helper()
		got, err := cache.Get(t.Context(), key, func() (Schema, error) {
			fetched = true
			return want, nil
		})
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v", got, err)
		}
		return fetched
	}
	if !get("key") || get("key") || !get("other") {
		t.Fatal("each key must be fetched once")
	}
	sound, _ := os.ReadFile(cache.path("key"))
	others, _ := os.ReadFile(cache.path("other"))
	damaged := [][]byte{others}
	for i := range sound {
		flipped := slices.Clone(sound)
		flipped[i] ^= 1
		damaged = append(damaged, flipped, sound[:i])
	}
	for _, content := range damaged {
		if err := os.WriteFile(cache.path("key"), content, 0o600); err != nil {
			t.Fatal(err)
		}
		if !get("key") || get("key") {
			t.Fatalf("the file %q was not made again, once", content)
		}
	}
}
