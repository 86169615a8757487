package expression

import (
	"reflect"
	"strings"
	"testing"

	"nyl/internal/digest"
)

func evaluateText(t *testing.T, text string) (string, error) {
	t.Helper()
	given, err := digest.Parse([]byte(`{"host": "a.test", "port": 9007199254740993, "nets": [{"id": "x"}, {"id": "y"}], "none": null, "text": "${a} %{b}"}`))
	if err != nil {
		t.Fatal(err)
	}
	e, err := Parse(text)
	if err != nil {
		return "", err
	}
	outputs := map[Output]digest.Value{}
	for _, output := range e.Outputs {
		outputs[output] = given.Field(output.Name)
	}
	value, err := e.Evaluate(outputs, given)
	return value.String(), err
}

func TestEvaluate(t *testing.T) {
	for text, want := range map[string]string{
		`"https://${unit.dns.host}:${unit.my-api.port + 1}"`: `"https://a.test:9007199254740994"`,
		`unit["1st"]["nets"][*].id`:                          `["x","y"]`,
		`{for n in unit.a.nets : n.id => upper(n.id)}`:       `{"x":"X","y":"Y"}`,
		`try(unit.a.none.id, values.host)`:                   `"a.test"`,
		`unit.a.none`:                                        `null`,
		`"<${unit.a.text}>"`:                                 `"<${a} %{b}>"`,
		`[for unit in [1] : unit + 1]`:                       `[2]`,
		"<<EOT\n${values.host}\nEOT":                         `"a.test\n"`,
		"merge(\r\n{a = 1},\r\n{b = 2}\r\n)\r\n":             `{"a":1,"b":2}`,
	} {
		if got, err := evaluateText(t, text); err != nil || got != want {
			t.Errorf("%s gives %s (%v), want %s", text, got, err, want)
		}
	}
}

func TestFaultsNameTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		`"open`:                         "line 1, column 6",
		`var.name`:                      `nothing called "var"`,
		`unit.a`:                        "spell out each unit and output",
		`unit[values.host].id`:          "spell out each unit and output",
		`file("/etc/passwd")`:           `no function named "file"`,
		`timestamp()`:                   `no function named "timestamp"`,
		`values.absent`:                 `"absent"`,
		`unit.a.host + 1`:               "a number is required",
		`1 / 0`:                         "no value that JSON can hold",
		`range(1e9)`:                    "more than 1024",
		strings.Repeat("(", MaxBytes+1): "longer than the limit",
	} {
		if _, err := evaluateText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s gives the error %v, want one with %q", text, err, want)
		}
	}
}

func TestParseListsWhatIsRead(t *testing.T) {
	e, err := Parse(`[unit.a.x, unit.a.x[0], unit.b.y, values.v.w]`)
	if err != nil || !reflect.DeepEqual(e.Outputs, []Output{{"a", "x"}, {"b", "y"}}) || !reflect.DeepEqual(e.Values, []string{"v"}) {
		t.Fatalf("got %+v, %v", e, err)
	}
	if err := e.Check(digest.Value{}); err != nil {
		t.Errorf("with nothing known: %v", err)
	}
}
