package view

import (
	"io"
	"os/exec"
	"strings"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

func parsed(t *testing.T, text string) digest.Value {
	t.Helper()
	value, err := digest.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestAShellReadsDotenvValuesAsTheyAre(t *testing.T) {
	values := map[string]digest.Value{
		"9007199254740993": parsed(t, "9007199254740993"),
		`{"a":["it's",1]}`: parsed(t, `{"a": ["it's", 1.0]}`),
	}
	for _, text := range []string{"", " a  b ", "$HOME ${x} $(echo run) `echo run`", `"\`, "a\nb\\\n\r\n", "# ; & * ~ !", "é日本"} {
		values[text], values["'"+text] = digest.String(text), digest.String("'"+text)
	}
	for want, value := range values {
		byUnit := digest.Object(nil).With("1st-db", digest.Object(nil).With("hostName", value))
		file := written(t, func(w io.Writer) error { return Dotenv(w, byUnit) }).String()
		got, err := exec.Command("sh", "-euc", file+`printf %s "$_1ST_DB_HOSTNAME"`).CombinedOutput()
		if err != nil || string(got) != want {
			t.Errorf("sh read %s as %q (%v), want %q", file, got, err, want)
		}
	}
}

func TestDotenvRefusesWhatItWouldLose(t *testing.T) {
	for _, outputs := range []string{`{"a-b": {"c": 1}, "a": {"b_c": 2}}`, `{"a": {"b": 1, "c": "x\u0000y"}}`} {
		var out strings.Builder
		if err := Dotenv(&out, parsed(t, outputs)); !finding.From(err, "").Has(CodeDotenv) || out.Len() > 0 {
			t.Errorf("%s gave %q and %v", outputs, &out, err)
		}
	}
}

func TestAStringIsBareAndAllElseIsJSON(t *testing.T) {
	for value, want := range map[string]string{`"a \"b\""`: "a \"b\"\n", `null`: "null\n", `[9007199254740993]`: "[\n  9007199254740993\n]\n"} {
		wantText(t, written(t, func(w io.Writer) error { return Value(w, parsed(t, value)) }), want)
	}
}
