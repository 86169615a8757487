package exact

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/lazy"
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
	if scanned.keyBytes > maxKeyBytes {
		return Node{}, finding.List{finding.Errorf(CodeLimit, "the keys, each with the names of its tables, are longer than the limit of %d MiB", maxKeyBytes>>20).
			WithHint("shorten the names of the tables, or move bulky data into a file of its own").At(start)}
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
	tomlToken = lazy.Regexp(`(?s)"""(?:[^\\]|\\.)*?"{3,5}|'''.*?'{3,5}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|#[^\n]*|` +
		`\d{4}-\d\d-\d\d \d\d:[\w:.+-]+|[\w:.+-]+|.`)
	tomlNumber = lazy.Regexp(`^(?:[-+]?(?:0|[1-9](?:_?\d)*)(?:\.\d(?:_?\d)*)?(?:[eE][-+]?\d(?:_?\d)*)?|` +
		`0x[[:xdigit:]](?:_?[[:xdigit:]])*|0o[0-7](?:_?[0-7])*|0b[01](?:_?[01])*)$`)
	tomlTime = lazy.Regexp(`^(?:\d{4}-\d\d-\d\d|\d\d:\d\d)`)
)

// tomlScan makes up for what the library doesn't give: it reads numbers into 64
// bits, and keeps its keys' positions to itself.
type tomlScan struct {
	// text has its numbers and times in quotes, on the same lines.
	text string
	// keyLines is the line of each table header and each key, in order.
	keyLines []int
	// depth is the most brackets around a value, or the most dots in a full key.
	depth int
	// keyBytes adds up the full key of every key's part and every value, which the library spells out for each.
	keyBytes int
}

const maxKeyBytes = 4 * MaxBytes

// keyLength measures a full key: the names of its tables, and its own.
type keyLength struct{ dots, bytes int }

// bracket opens an array or an inline table, which is the value of a key.
type bracket struct {
	token string
	key   keyLength
}

func scanTOML(text string) tomlScan {
	var s tomlScanner
	s.line = 1
	s.text = tomlToken().ReplaceAllStringFunc(text, s.next)
	return s.tomlScan
}

type tomlScanner struct {
	tomlScan
	line                  int
	afterEquals, inHeader bool
	// open is the arrays and inline tables around the token.
	open []bracket
	// table is the key of the latest header, and key the one that is being read.
	table, key keyLength
}

// next takes a token, and returns it as the library is to see it.
func (s *tomlScanner) next(token string) string {
	s.line += strings.Count(token, "\n")
	if token == "\n" && len(s.open) == 0 {
		s.key = s.table
	}
	if strings.TrimSpace(token) == "" || token[0] == '#' {
		return token
	}
	isValue := s.afterEquals || len(s.open) > 0 && s.open[len(s.open)-1].token == "["
	s.afterEquals = token == "="
	s.follow(token, isValue)
	s.depth, s.keyBytes = max(s.depth, len(s.open), s.key.dots), s.keyBytes+s.key.bytes
	switch {
	case isValue && tomlNumber().MatchString(token):
		return `"` + numberMark + token + `"`
	case isValue && tomlTime().MatchString(token):
		return `"` + token + `"`
	}
	return token
}

// follow keeps track of the brackets and the key that a token stands in.
func (s *tomlScanner) follow(token string, isValue bool) {
	switch {
	case token == "=":
		s.keyLines, s.inHeader = append(s.keyLines, s.line), false
	case token == "[" && !isValue && !s.inHeader:
		s.keyLines, s.inHeader, s.key = append(s.keyLines, s.line), true, keyLength{}
	case isValue && (token == "[" || token == "{"):
		s.open = append(s.open, bracket{token, s.key})
	case token == "]" && s.inHeader:
		s.table, s.inHeader = s.key, false
	case token == "]" || token == "}":
		s.open = s.open[:max(len(s.open)-1, 0)]
	case token == "," && len(s.open) > 0:
		s.key = s.open[len(s.open)-1].key
	case !isValue:
		if s.key.bytes += len(token); token[0] != '"' && token[0] != '\'' {
			s.key.dots += strings.Count(token, ".")
		}
	}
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
