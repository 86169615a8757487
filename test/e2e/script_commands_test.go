package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"nyl/internal/testenv"
	"nyl/test/harness"
	"nyl/test/harness/board"
)

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

// scriptCommands returns the commands that TestScripts describes.
func scriptCommands(t *testing.T, stops *scriptStops) map[string]scriptCommand {
	const many = math.MaxInt
	return map[string]scriptCommand{
		"nyl": plainCommand(0, many, func(ts *testscript.TestScript, args []string) {
			ts.Check(ts.Exec("nyl", args...))
			stops.ran(ts, args, 0)
		}),
		"exits": plainCommand(2, many, func(ts *testscript.TestScript, args []string) {
			if status := scriptExits(ts, args); args[1] == "nyl" {
				stops.ran(ts, args[2:], status)
			}
		}),
		"slow":        plainCommand(0, 0, func(*testscript.TestScript, []string) { testenv.Slow(t) }),
		"follow":      plainCommand(1, 2, stops.follow),
		"needsrepair": plainCommand(0, 0, func(*testscript.TestScript, []string) { stops.needsRepair = true }),
		"commit":      plainCommand(0, many, scriptCommit),
		"replace":     plainCommand(3, 3, scriptReplace),
		"lockproviders": plainCommand(1, many, func(ts *testscript.TestScript, dirs []string) {
			for _, dir := range dirs {
				testenv.LockProviders(t, ts.Getenv("TOOL"), ts.MkAbs(dir))
			}
		}),
		"journal": plainCommand(0, many, scriptJournal),
		"runs":    plainCommand(2, 2, scriptRuns),
		"json":    scriptJSON,
		"capture": plainCommand(2, 2, scriptCapture),
		"states": plainCommand(1, many, func(ts *testscript.TestScript, pairs []string) {
			ts.Check(lastReport(ts).CheckStates(pairs...))
		}),
		"executed": plainCommand(0, many, func(ts *testscript.TestScript, names []string) {
			ts.Check(lastReport(ts).CheckExecuted(names...))
		}),
		"finding": scriptFinding,
	}
}

// plainCommand makes a command that can't be negated.
func plainCommand(least, most int, run func(*testscript.TestScript, []string)) scriptCommand {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command takes no !; for a failure, use exits")
		}
		wantArguments(ts, args, least, most)
		run(ts, args)
	}
}

func wantArguments(ts *testscript.TestScript, args []string, least, most int) {
	if len(args) < least || len(args) > most {
		ts.Fatalf("wrong number of arguments: see TestScripts")
	}
}

func scriptExits(ts *testscript.TestScript, args []string) (status int) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit %d, want %s", status, args[0])
	}
	return status
}

func scriptCommit(ts *testscript.TestScript, words []string) {
	ts.Check(ts.Exec("git", "add", "--all"))
	ts.Check(ts.Exec("git", "commit", "--quiet", "--allow-empty", "--message", cmp.Or(strings.Join(words, " "), "Edit")))
}

func scriptReplace(ts *testscript.TestScript, args []string) {
	newlines := strings.NewReplacer(`\n`, "\n")
	file, old, replacement := args[0], newlines.Replace(args[1]), newlines.Replace(args[2])
	content := ts.ReadFile(file)
	if !strings.Contains(content, old) {
		ts.Fatalf("%s does not hold %q", file, old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(file), []byte(strings.ReplaceAll(content, old, replacement)), 0o644))
}

func cueJournal(ts *testscript.TestScript) []string {
	names, err := board.Board{Home: ts.Getenv("HOME")}.Journal()
	ts.Check(err)
	return names
}

func scriptJournal(ts *testscript.TestScript, want []string) {
	if got := cueJournal(ts); !slices.Equal(got, want) {
		ts.Fatalf("the journal is %v, want %v", got, want)
	}
}

func scriptRuns(ts *testscript.TestScript, args []string) {
	runs := len(slices.DeleteFunc(cueJournal(ts), func(name string) bool { return name != args[0] }))
	if strconv.Itoa(runs) != args[1] {
		ts.Fatalf("%s ran %d times, want %s", args[0], runs, args[1])
	}
}

func lastReport(ts *testscript.TestScript) harness.Report {
	report, err := harness.ParseReport(ts.ReadFile("stdout"))
	ts.Check(err)
	return report
}

func scriptFinding(ts *testscript.TestScript, negated bool, args []string) {
	wantArguments(ts, args, 1, 2)
	_, err := lastReport(ts).Find(args[0], args[1:]...)
	if !negated {
		ts.Check(err)
	} else if err == nil {
		ts.Fatalf("there is such a finding")
	}
}

func scriptJSON(ts *testscript.TestScript, negated bool, args []string) {
	wantArguments(ts, args, 1, 2)
	got, exists := lastValue(ts, args[0])
	switch {
	case len(args) == 1 && negated:
		if exists {
			ts.Fatalf("%s exists: %s", args[0], got)
		}
	case !exists: // also for `! json PATH VALUE`, which a misspelt path must not pass
		ts.Fatalf("there is no %s", args[0])
	case len(args) == 2 && (got == args[1]) == negated:
		ts.Fatalf("%s is %s", args[0], got)
	}
}

func scriptCapture(ts *testscript.TestScript, args []string) {
	value, exists := lastValue(ts, args[1])
	if !exists {
		ts.Fatalf("there is no %s", args[1])
	}
	ts.Setenv(args[0], value)
}

// lastValue returns the value at a path of the last stdout. It stays raw JSON
// on the way, so no number passes through a float.
func lastValue(ts *testscript.TestScript, path string) (text string, exists bool) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(ts.ReadFile("stdout"))); err != nil {
		ts.Fatalf("stdout is not one JSON document: %v", err)
	}
	value := json.RawMessage(compact.Bytes())
	for key := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		if value = jsonMember(value, key); value == nil {
			return "", false
		}
	}
	if value[0] != '"' {
		return string(value), true
	}
	ts.Check(json.Unmarshal(value, &text))
	return text, true
}

// jsonMember returns a member of an object or an element of an array, or nil.
func jsonMember(value json.RawMessage, key string) json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) == nil {
		return object[key]
	}
	var array []json.RawMessage
	index, err := strconv.Atoi(key)
	if err != nil || json.Unmarshal(value, &array) != nil || index < 0 || index >= len(array) {
		return nil
	}
	return array[index]
}
