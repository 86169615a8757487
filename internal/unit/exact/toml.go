package exact

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

const hintTOML = `write each setting once, as name = value, with quotes around text: version = "1.11.5"`

// ParseTOML reads a TOML file. Dates and times are text, as they were written.
// As in YAML, a line end inside a string is a line feed, however the file was saved.
func ParseTOML(file, text string) (Node, finding.List) {
	if faults := checkText(file, text); faults != nil {
		return Node{}, faults
	}
	start := finding.Position{File: file, Line: 1}
	scanned := scanTOML(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	if scanned.depth > MaxDepth {
		return Node{}, finding.List{tooDeep(start)}
	}
	var decoded map[string]any
	meta, err := toml.Decode(scanned.text, &decoded)
	if err != nil {
		problem := err.Error()
		if parseError, ok := errors.AsType[toml.ParseError](err); ok {
			start.Line, problem = parseError.Position.Line, parseError.Message
		}
		return Node{}, finding.List{finding.Errorf(CodeSyntax, "invalid TOML: %s", problem).
			WithHint("%s", cmp.Or(pasteHint(text), hintTOML)).At(start)}
	}
	r := tomlReader{lines: keyLines(meta.Keys(), scanned.keyLines)}
	root := r.convert(decoded, nil, start)
	return root, r.faults
}

// numberMark starts a string that stands for a number. It is a noncharacter,
// which Unicode sets aside for such use inside a program.
const numberMark = "\uFDD1"

var (
	tomlToken = regexp.MustCompile(`(?s)"""(?:[^\\]|\\.)*?"{3,5}|'''.*?'{3,5}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|#[^\n]*|` +
		`\d{4}-\d\d-\d\d \d\d:[\w:.+-]+|[\w:.+-]+|.`)
	tomlNumber = regexp.MustCompile(`^(?:[-+]?(?:0|[1-9](?:_?\d)*)(?:\.\d(?:_?\d)*)?(?:[eE][-+]?\d(?:_?\d)*)?|` +
		`0x[[:xdigit:]](?:_?[[:xdigit:]])*|0o[0-7](?:_?[0-7])*|0b[01](?:_?[01])*)$`)
	tomlTime = regexp.MustCompile(`^(?:\d{4}-\d\d-\d\d|\d\d:\d\d)`)
)

// tomlScan makes up for what the library doesn't give: it reads numbers into 64
// bits, and keeps its keys' positions to itself.
type tomlScan struct {
	// text has its numbers and times in quotes, on the same lines.
	text string
	// keyLines is the line of each table header and each key, in order.
	keyLines []int
	depth    int
}

func scanTOML(text string) tomlScan {
	var scan tomlScan
	var open []string // the brackets of the arrays and inline tables around the token
	line, afterEquals, inHeader := 1, false, false
	scan.text = tomlToken.ReplaceAllStringFunc(text, func(token string) string {
		line += strings.Count(token, "\n")
		if strings.TrimSpace(token) == "" || token[0] == '#' {
			return token
		}
		isValue := afterEquals || len(open) > 0 && open[len(open)-1] == "["
		afterEquals = token == "="
		switch {
		case token == "=", token == "[" && !isValue && !inHeader:
			scan.keyLines, inHeader = append(scan.keyLines, line), token == "["
		case isValue && (token == "[" || token == "{"):
			open = append(open, token)
			scan.depth = max(scan.depth, len(open))
		case token == "]" || token == "}":
			open, inHeader = open[:max(len(open)-1, 0)], false
		case isValue && tomlNumber.MatchString(token):
			return `"` + numberMark + token + `"`
		case isValue && tomlTime.MatchString(token):
			return `"` + token + `"`
		case !isValue && token[0] != '"' && token[0] != '\'':
			scan.depth = max(scan.depth, strings.Count(token, "."))
		}
		return token
	})
	return scan
}

// keyLines maps each key, and each table that it implies, to its first line.
func keyLines(keys []toml.Key, lines []int) map[string]int {
	found := map[string]int{}
	for i, key := range keys[:min(len(keys), len(lines))] {
		for ; len(key) > 0 && found[key.String()] == 0; key = key[:len(key)-1] {
			found[key.String()] = lines[i]
		}
	}
	return found
}

type tomlReader struct {
	lines  map[string]int
	faults finding.List
}

func (r *tomlReader) convert(decoded any, key toml.Key, at finding.Position) Node {
	if line := r.lines[key.String()]; line != 0 {
		at.Line = line
	}
	n := Node{Position: at}
	switch decoded := decoded.(type) {
	case bool:
		n.Type, n.Text = digest.TypeBool, strconv.FormatBool(decoded)
	case string:
		n.Type, n.Text = digest.TypeString, decoded
		if digits, ok := strings.CutPrefix(decoded, numberMark); ok {
			n.Type, n.Text = digest.TypeNumber, digits
			if _, err := number(digits); err != nil {
				r.refuse(at, err.Error())
			}
		}
	case []any:
		return convertList(r, decoded, key, at)
	case []map[string]any:
		return convertList(r, decoded, key, at)
	case map[string]any:
		n.Type = digest.TypeObject
		for _, name := range slices.Sorted(maps.Keys(decoded)) {
			field := r.convert(decoded[name], append(slices.Clip(key), name), at)
			field.Name = name
			n.Children = append(n.Children, field)
		}
	default:
		r.refuse(at, key.String()+" is not a finite number")
	}
	return n
}

func convertList[T any](r *tomlReader, items []T, key toml.Key, at finding.Position) Node {
	n := Node{Position: at, Type: digest.TypeArray}
	for _, item := range items {
		n.Children = append(n.Children, r.convert(item, key, at))
	}
	return n
}

func (r *tomlReader) refuse(at finding.Position, problem string) {
	r.faults = append(r.faults, finding.Errorf(CodeSyntax, "%s", problem).WithHint("put quotes around it if it is text").At(at))
}
