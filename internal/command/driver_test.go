package command_test

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"nyl/internal/command"
	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
)

var project = driver.Files{Project: "p[1]", FS: fstest.MapFS{
	"p[1]/run.sh": {Mode: 0o755}, "p[1]/make": {}, "p[1]/db/up.sql": {}, "p[1]/db/down.sql": {}, "shared/tool": {Mode: 0o755},
}}

func parse(t *testing.T, text string) digest.Value {
	t.Helper()
	value, err := digest.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func describe(t *testing.T, fields string) driver.Description {
	t.Helper()
	description, faults := command.Driver().Describe(parse(t, fields), project)
	if faults != nil {
		t.Fatal(faults)
	}
	return description
}

func TestKeyFieldsHaveOneSpelling(t *testing.T) {
	for fields, want := range map[string]string{
		`{"command":["x"],"idempotent":false,"values":{},"files":[]}`:         `{"command":["x"]}`,
		`{"command":["x"],"workingDir":".","files":[]}`:                       `{"command":["x"]}`,
		`{"command":["x"],"workingDir":"."}`:                                  `{"command":["x"],"files":["**"]}`,
		`{"command":["x"],"files":["**"]}`:                                    `{"command":["x"],"files":["**"]}`,
		`{"command":["x"],"workingDir":"./db/"}`:                              `{"command":["x"],"workingDir":"db"}`,
		`{"command":["x"],"workingDir":"/p[1]/db","files":["./db/**"]}`:       `{"command":["x"],"workingDir":"db"}`,
		`{"command":["x"],"workingDir":"db","files":[]}`:                      `{"command":["x"],"files":[],"workingDir":"db"}`,
		`{"command":["x"],"files":["b","./a","a","../shared/*"]}`:             `{"command":["x"],"files":["/shared/*","a","b"]}`,
		`{"command":["x"],"verify":["y"],"values":{"a":1},"idempotent":true}`: `{"command":["x"],"idempotent":true,"values":{"a":1},"verify":["y"]}`,
	} {
		if got := describe(t, fields).KeyFields.String(); got != want {
			t.Errorf("%s: got %s, want %s", fields, got, want)
		}
	}
}

func TestOriginNamesTheCodeThatMustNotRunTwice(t *testing.T) {
	migration := describe(t, `{"command":["x"],"workingDir":"db"}`).Origin
	for fields, same := range map[string]bool{
		`{"command":["x"],"workingDir":"./db/","values":{"unit":"renamed"}}`:     true,
		`{"command":["x"],"workingDir":"db","idempotent":true,"teardown":["y"]}`: true,
		`{"command":["x","y"],"workingDir":"db"}`:                                false,
		`{"command":["x"]}`: false,
	} {
		if origin := describe(t, fields).Origin; origin == "" || (origin == migration) != same {
			t.Errorf("%s has the origin %q, and the migration %q", fields, origin, migration)
		}
	}
	if origin := describe(t, `{"command":["x"],"idempotent":true}`).Origin; origin != "" {
		t.Errorf("a unit that is harmless to rename has the origin %q", origin)
	}
}

func TestInputs(t *testing.T) {
	for fields, want := range map[string][]string{
		`{"command":["make","db","absent","","/make","../../x"]}`:                  nil,
		`{"command":["./run.sh","--file=db/up.sql"],"verify":["sh","run.sh"]}`:     {"p[1]/run.sh", "p[1]/db/up.sql"},
		`{"command":["../shared/tool"],"teardown":["psql","-f","db/down.sql"]}`:    {"shared/tool", "p[1]/db/down.sql"},
		`{"command":["../run.sh"],"workingDir":"db"}`:                              {`p\[1\]/db/**`, "p[1]/run.sh"},
		`{"command":["psql","up.sql"],"workingDir":"db","files":["/shared/tool"]}`: {"shared/tool", "p[1]/db/up.sql"},
	} {
		inputs := describe(t, fields).Inputs
		var got []string
		for _, input := range slices.Concat(inputs.Globs, inputs.Files) {
			got = append(got, input.Path)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
}

func TestTraits(t *testing.T) {
	if d := describe(t, `{"command":["x"]}`); d.Repeatable || d.Verifies || d.Remains == "" {
		t.Errorf("a bare command: %+v", d)
	}
	if d := describe(t, `{"command":["x"],"verify":["x"],"teardown":["x"],"idempotent":true}`); !d.Repeatable || !d.Verifies || d.Remains != "" {
		t.Errorf("a full command: %+v", d)
	}
}

func TestInspect(t *testing.T) {
	for fields, want := range map[string]string{
		`{"command":["./run.sh"],"verify":["/bin/x"]}`: "",
		`{"command":["x"],"workingDir":"run.sh"}`:      "NYL-COMMAND-SPEC /workingDir",
		`{"command":["x"],"files":["a","../../b"]}`:    "NYL-PATH-OUTSIDE /files/1",
		`{"command":["./run.sh up"]}`:                  "NYL-COMMAND-PROGRAM /command/0",
		`{"command":["x"],"teardown":["./make"]}`:      "NYL-COMMAND-PROGRAM /teardown/0",
	} {
		_, faults := command.Driver().Inspect(driver.InspectRequest{Fields: parse(t, fields), Project: project})
		var got []string
		for _, fault := range faults {
			got = append(got, string(fault.Code)+" "+fault.Field)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
}

func TestProbe(t *testing.T) {
	for program, missing := range map[string]bool{"sh": false, "./run.sh": false, "no-such-program": true} {
		err := command.Driver().(driver.Prober).Probe(parse(t, `{"command":["`+program+`"]}`))
		if finding.From(err, finding.Internal).Has(command.CodeProgram) != missing {
			t.Errorf("%s: got %v", program, err)
		}
	}
}
