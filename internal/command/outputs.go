package command

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"unicode/utf8"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/secret"
)

// maxOutputsFile bounds what is read into memory.
const maxOutputsFile = 16 * driver.MaxOutputBytes

// acceptOutputs returns those of a command's outputs that may be recorded.
func acceptOutputs(file string, declared driver.Outputs, masker *secret.Masker) (map[string]digest.Value, finding.List) {
	values, err := readOutputs(file)
	if err != nil {
		return nil, finding.List{
			finding.Errorf(CodeOutputs, "the command ran, but its %s file %v", variableOutputs, err).
				WithHint(`write one JSON object to it, such as {"version": 3}`),
		}
	}
	var missing finding.List
	for _, name := range declared.Names() {
		if _, written := values[name]; written {
			continue
		}
		if declared[name].TakesNull() {
			values[name] = digest.Value{}
			continue
		}
		missing = append(missing, finding.Errorf(driver.CodeOutputMissing, "the command ran, but wrote no output %q", name).
			WithHint("write it to the file named by %s, or set outputs.%s.nullable: true", variableOutputs, name).
			InField(string(digest.Pointer("/outputs").Child(name))))
	}
	accepted, faults := declared.Accept(values, masker)
	return accepted, append(missing, faults...)
}

func anySensitive(declared driver.Outputs) bool {
	for _, output := range declared {
		if output.Sensitive {
			return true
		}
	}
	return false
}

// readOutputs reads the file strictly; an absent or blank one holds no outputs.
// An error completes the sentence "the file …", and never quotes the content,
// which may be a secret that the masker has not learnt.
func readOutputs(file string) (map[string]digest.Value, error) {
	data, err := readBounded(file)
	switch {
	case err != nil:
		return nil, err
	case len(bytes.TrimSpace(data)) == 0:
		return map[string]digest.Value{}, nil
	case !utf8.Valid(data):
		return nil, errors.New("is not UTF-8 text")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("is not one JSON document: the fault is in line %d", lineAt(data, syntax.Offset))
	}
	value, err := digest.Parse(data)
	if err != nil {
		return nil, errors.New("holds a number whose exponent is out of range")
	}
	if value.Type() != digest.TypeObject {
		return nil, fmt.Errorf("holds a JSON %s, not an object", value.Type())
	}
	if offset, found := repeatedName(data); found {
		return nil, fmt.Errorf("gives an output a second time, in line %d", lineAt(data, offset))
	}
	return value.Map(), nil
}

func readBounded(file string) ([]byte, error) {
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && !info.Mode().IsRegular():
		return nil, errors.New("is not a regular file")
	case err == nil && info.Size() > maxOutputsFile:
		return nil, fmt.Errorf("is larger than the limit of %d bytes", maxOutputsFile)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("can't be read: %w", err)
	}
	return data, nil
}

// repeatedName finds where a well-formed JSON object first repeats a name.
func repeatedName(object []byte) (offset int64, found bool) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	_, _ = decoder.Token()
	seen := map[json.Token]bool{}
	for decoder.More() {
		name, _ := decoder.Token()
		if seen[name] {
			return decoder.InputOffset(), true
		}
		seen[name] = true
		_ = decoder.Decode(new(json.RawMessage))
	}
	return 0, false
}

// lineAt returns the line of the last byte that was read.
func lineAt(data []byte, read int64) int {
	return 1 + bytes.Count(data[:max(read-1, 0)], []byte("\n"))
}
