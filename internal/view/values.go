package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// CodeDotenv marks outputs that have no faithful dotenv form: two with one
// variable name, or a NUL byte. Select fewer units, or use JSON.
const CodeDotenv finding.Code = "NYL-VALUE-DOTENV"

// Value writes a value for a script: a string bare, and anything else as JSON.
func Value(w io.Writer, v digest.Value) error {
	if v.Type() != digest.TypeString {
		return ValueJSON(w, v)
	}
	_, err := fmt.Fprintln(w, v.Text())
	return err
}

// ValueJSON writes a value as exact, indented JSON.
func ValueJSON(w io.Writer, v digest.Value) error {
	var out bytes.Buffer
	if err := json.Indent(&out, v.AppendJSON(nil), "", "  "); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w, out.String())
	return err
}

// Outputs writes units' outputs one to a line, for people.
func Outputs(w io.Writer, byUnit digest.Value) error {
	var out strings.Builder
	for name, outputs := range byUnit.Fields() {
		for output, value := range outputs.Fields() {
			fmt.Fprintf(&out, "%s/%s = %s\n", name, oneLine(output), oneLine(value.String()))
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// Environments writes a table of a project's environments.
func Environments(w io.Writer, listed map[unit.EnvironmentName]report.Listed, s Style) error {
	var rows [][]cell
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		declared := yesOrNo(listed[name].Declared)
		if listed[name].Template {
			declared = "as a template"
		}
		rows = append(rows, []cell{{string(name), plain}, {declared, plain}, {yesOrNo(listed[name].Recorded), plain}})
	}
	var out strings.Builder
	s.table(&out, []string{"ENVIRONMENT", "DECLARED", "RECORDED"}, rows)
	_, err := io.WriteString(w, out.String())
	return err
}

// EnvironmentsJSON writes them as an object by name.
func EnvironmentsJSON(w io.Writer, listed map[unit.EnvironmentName]report.Listed) error {
	return writeJSON(w, listed)
}

func yesOrNo(condition bool) string {
	if condition {
		return "yes"
	}
	return "no"
}

var notInVariableName = lazy.Regexp(`[^A-Z0-9_]`)

// Dotenv writes units' outputs as UNIT_NAME='value', quoted so that a shell can
// source them and expand nothing.
func Dotenv(w io.Writer, byUnit digest.Value) error {
	var out strings.Builder
	taken := map[string]string{}
	for name, outputs := range byUnit.Fields() {
		for output, value := range outputs.Fields() {
			path := name + "/" + output
			variable := notInVariableName().ReplaceAllString(strings.ToUpper(path), "_")
			if variable[0] <= '9' {
				variable = "_" + variable
			}
			if other, ok := taken[variable]; ok {
				return finding.Errorf(CodeDotenv, "%s and %s would both be %s", other, path, variable).WithHint("select one unit with -u, or use -o json")
			}
			if strings.ContainsRune(value.Text(), 0) {
				return finding.Errorf(CodeDotenv, "%s holds a NUL byte, which no variable can", path).WithHint("use -o json")
			}
			taken[variable] = path
			fmt.Fprintf(&out, "%s=%s\n", variable, quoteDotenv(value.Text()))
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// quoteDotenv avoids the shell's way with a single quote, which dotenv readers don't know.
func quoteDotenv(text string) string {
	if !strings.Contains(text, "'") {
		return "'" + text + "'"
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`").Replace(text) + `"`
}
