package receipt

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"nyl/internal/driver"
	"nyl/internal/git"
	"nyl/internal/unit"
)

// stored is all that a sample holds.
type stored struct {
	Header Header
	Record *Record
}

func readSample(t *testing.T, folder string) *stored {
	t.Helper()
	return &stored{
		Header: must(decodeHeader(must(os.ReadFile(folder+"/"+headerFile))(t), git.SHA1))(t),
		Record: must(decodeRecord("database", must(os.ReadFile(folder+recordInSample))(t), git.SHA1))(t),
	}
}

func (s *stored) lowestFormat() int {
	return (&snapshot{header: s.Header, records: map[unit.Name]*Record{s.Record.Name: s.Record}}).lowestFormat()
}

// eachField visits the stored fields below v, each named by its type. After visit
// has set a field, it calls save, since a map's element can't be changed in place.
func eachField(v reflect.Value, save func(), visit func(name string, field reflect.Value, save func())) {
	switch v.Kind() { //nolint:exhaustive // the others have no fields
	case reflect.Pointer:
		eachField(v.Elem(), save, visit)
	case reflect.Slice:
		for _, element := range v.Seq2() {
			eachField(element, save, visit)
		}
	case reflect.Map:
		for _, key := range v.MapKeys() {
			element := reflect.New(v.Type().Elem()).Elem()
			element.Set(v.MapIndex(key))
			eachField(element, func() { v.SetMapIndex(key, element); save() }, visit)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				visit(v.Type().String()+"."+field.Name, value, save)
				eachField(value, save, visit)
			}
		}
	}
}

// values returns a value for each field that the sample sets anywhere.
func (s *stored) values() map[string]reflect.Value {
	values := map[string]reflect.Value{}
	eachField(reflect.ValueOf(s), func() {}, func(name string, field reflect.Value, _ func()) {
		if !field.IsZero() {
			values[name] = field
		}
	})
	return values
}

func TestEveryNewerFieldRaisesTheFormat(t *testing.T) {
	t.Parallel()
	one, two := readSample(t, formatOneSample), readSample(t, formatTwoSample)
	if one.lowestFormat() != format1 || two.lowestFormat() != format2 {
		t.Fatalf("the samples need the formats %d and %d", one.lowestFormat(), two.lowestFormat())
	}
	released, newest := one.values(), two.values()
	eachField(reflect.ValueOf(two), func() {}, func(name string, _ reflect.Value, _ func()) {
		if !newest[name].IsValid() {
			t.Errorf("%s is not in %s: add it there, and to lowestFormat", name, formatTwoSample)
		}
	})
	eachField(reflect.ValueOf(one), func() {}, func(name string, field reflect.Value, save func()) {
		if released[name].IsValid() || !newest[name].IsValid() {
			return
		}
		field.Set(newest[name])
		save()
		if one.lowestFormat() != format2 {
			t.Errorf("format 1 lacks %s, and lowestFormat does not know that", name)
		}
		field.SetZero()
		save()
	})
}

func TestTheFormatRisesAndFallsWithTheFeaturesInUse(t *testing.T) {
	t.Parallel()
	server, repo, s := newShared(t)
	source := commitSource(repo, "one")
	public, globs := sent("a", source), sent("b", source)
	public.Sent.Spec.Outputs = driver.Outputs{"id": {Type: driver.OutputString, Public: true}}
	globs.Sent.Spec.ExternalGlobs = []string{"dist/**"}
	w := lock(t, s)
	for i, step := range []struct {
		change Change
		want   int
	}{
		{put(sent("a", source)), format1},
		{put(public, globs), format2},
		{put(sent("a", source)), format2},
		{Change{Subject: "tear down", Delete: []unit.Name{"b"}}, format1},
	} {
		check(t, w.Commit(t.Context(), step.change))
		if got := must(decodeHeader([]byte(server.Bare.Git("show", sharedState+":"+headerFile)), git.SHA1))(t).FormatVersion; got != step.want {
			t.Errorf("step %d left format %d, want %d", i, got, step.want)
		}
	}
	if marker := server.Bare.Git("show", string(s.refs.names().marker())+":"+markerFile); !strings.Contains(marker, `"formatVersion": 1`) {
		t.Errorf("the marker is %s", marker)
	}
}

func TestARecordThatTheEngineCannotActOnIsRefused(t *testing.T) {
	t.Parallel()
	for want, damage := range map[string]func(*Record){
		"sent is missing":             func(r *Record) { r.Sent, r.Attempt = nil, nil },
		"a receipt or an attempt":     func(r *Record) { r.Sent, r.Receipt = nil, nil },
		"governing.checks[0].command": func(r *Record) { r.Governing.Checks[0].Command = nil },
		"stateDirEnv":                 func(r *Record) { r.Sent.Spec.EnvValues = nil },
		"sent.source.folder":          func(r *Record) { r.Sent.Source.Folder = "../other" },
	} {
		r := readSample(t, formatOneSample).Record
		damage(r)
		if _, err := decodeRecord(r.Name, must(encode(r))(t), git.SHA1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
