// Package secret decides which variables a unit gets, fetches its secrets, and
// hides them in whatever the unit prints. No error of this package holds a
// secret's value.
package secret

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

// Hidden stands where a secret stood.
const Hidden = "***"

// Masker hides known secrets in text, in time linear in the text however many
// there are. It is safe for concurrent use.
//
// It finds a secret as it is, line by line, quoted for JSON or HCL, and in base64,
// whichever bytes of these are escaped for a URL, a shell or a string literal.
// White space, control characters and a terminal's escape sequences don't count,
// so neither wrapping nor colour can disguise one.
//
// Short values must not shred the log. Not counting white space, a value of
// six bytes or more is masked anywhere; one of four or five only as a whole
// word; a shorter one never. Nor are true, false, null and none, nor a line of a
// multi-line secret that has no letter or digit.
type Masker struct {
	mu    sync.Mutex
	known map[string]bool
	// shown is what is hidden in text. telling leaves out the lines of secrets
	// that innocent values have too, such as the first of every certificate.
	shown, telling patternSet
	// spared is the phrases within which nothing is hidden in text.
	spared patternSet
}

// NewMasker returns a masker that knows no secret yet.
func NewMasker() *Masker { return &Masker{known: map[string]bool{}} }

// Add makes values secret from now on, also for writers that are in use.
func (m *Masker) Add(values ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, value := range values {
		if m.known[value] || trivial(squeeze(value)) {
			continue
		}
		m.known[value] = true
		for _, form := range forms(value) {
			m.shown.add(squeeze(form))
			m.telling.add(squeeze(form))
		}
		// Squeezing drops the control characters, but their escapes still spell them.
		whole := string(slices.DeleteFunc([]byte(value), func(b byte) bool { return b <= ' ' }))
		m.shown.add(whole)
		m.telling.add(whole)
		for _, line := range fragments(value) {
			line = squeeze(line)
			m.shown.add(line)
			if distinctive(line) {
				m.telling.add(line)
			}
		}
	}
}

// AddValue adds every text and number in the value.
func (m *Masker) AddValue(value digest.Value) {
	switch value.Type() {
	case digest.TypeString, digest.TypeNumber:
		m.Add(value.Text())
	default:
		for _, item := range value.Items() {
			m.AddValue(item)
		}
		for _, field := range value.Fields() {
			m.AddValue(field)
		}
	}
}

// Spare keeps phrases readable in text, though a secret is part of them. It is
// for what anyone may know, such as a resource's address. Holds and MaskValue ignore it.
func (m *Masker) Spare(phrases ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, phrase := range phrases {
		m.spared.add(squeeze(phrase))
	}
}

func (m *Masker) spare(text string, secrets []span) []span {
	if len(secrets) == 0 {
		return nil
	}
	return outside(secrets, m.matcher(&m.spared).find(text))
}

// Values returns what was added, for a masker in another process.
func (m *Masker) Values() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.known))
}

// Mask returns the text as Printable does, with its secrets hidden.
func (m *Masker) Mask(text string) string {
	text = Printable(text)
	return hide(text, m.spare(text, m.matcher(&m.shown).find(text)))
}

// MaskFindings returns a copy of the findings with their text masked.
func (m *Masker) MaskFindings(findings finding.List) finding.List {
	masked := slices.Clone(findings)
	for i, f := range masked {
		masked[i].Message, masked[i].Hint = m.Mask(f.Message), m.Mask(f.Hint)
	}
	return masked
}

// Holds reports whether a known secret is in any text, number or key of the value.
func (m *Masker) Holds(value digest.Value) bool { return holds(m.matcher(&m.telling), value) }

func holds(secrets *automaton, value digest.Value) bool {
	if value.Type() == digest.TypeString || value.Type() == digest.TypeNumber {
		_, found := scrub(secrets, value.Text())
		return found
	}
	for name, field := range value.Fields() {
		if holds(secrets, digest.String(name)) || holds(secrets, field) {
			return true
		}
	}
	return slices.ContainsFunc(value.Items(), func(item digest.Value) bool { return holds(secrets, item) })
}

// MaskValue returns the value with the secrets that Holds would find hidden.
// All other text, numbers and keys stay exactly as they are.
func (m *Masker) MaskValue(value digest.Value) digest.Value {
	return maskValue(m.matcher(&m.telling), value)
}

func maskValue(secrets *automaton, value digest.Value) digest.Value {
	switch value.Type() {
	case digest.TypeString, digest.TypeNumber:
		if masked, found := scrub(secrets, value.Text()); found {
			return digest.String(masked)
		}
		return value
	case digest.TypeArray:
		items := make([]digest.Value, value.Len())
		for i, item := range value.Items() {
			items[i] = maskValue(secrets, item)
		}
		return digest.Array(items...)
	case digest.TypeObject:
		return maskObject(secrets, value)
	default:
		return value
	}
}

func maskObject(secrets *automaton, value digest.Value) digest.Value {
	fields := make(map[string]digest.Value, value.Len())
	repeats := map[string]int{}
	for name, field := range value.Fields() {
		name, _ = scrub(secrets, name)
		// Keys that differ only in their secrets must not swallow each other's fields.
		if repeats[name]++; repeats[name] > 1 {
			name = fmt.Sprintf("%s#%d", name, repeats[name])
		}
		fields[name] = maskValue(secrets, field)
	}
	return digest.Object(fields)
}

// scrub masks text that is stored and not shown. Its escape sequences are kept,
// so a secret counts both inside one and across one.
func scrub(secrets *automaton, text string) (masked string, found bool) {
	spans := secrets.find(text)
	masked, found = hide(text, spans), len(spans) > 0
	if plain := Printable(masked); plain != masked {
		if spans = secrets.find(plain); len(spans) > 0 {
			return hide(plain, spans), true
		}
	}
	return masked, found
}

func (m *Masker) matcher(set *patternSet) *automaton {
	m.mu.Lock()
	defer m.mu.Unlock()
	return set.compiled()
}

// hide replaces the spans, which are in order and apart.
func hide(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for _, s := range spans {
		out.WriteString(text[done:s.start])
		hideSpan(&out, text[s.start:s.end], s.continued)
		done = s.end
	}
	out.WriteString(text[done:])
	return out.String()
}

// hideSpan keeps the layout of a secret that covers several lines.
func hideSpan(out *strings.Builder, secret string, continued bool) {
	if !continued && !strings.Contains(secret, "\n") {
		out.WriteString(Hidden)
		return
	}
	for line := range strings.Lines(secret) {
		content := strings.Trim(line, " \t\n"+margin)
		if strings.ContainsFunc(content, isWordRune) {
			line = strings.Replace(line, content, Hidden, 1)
		}
		out.WriteString(line)
	}
}
