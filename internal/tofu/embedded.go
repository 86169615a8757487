package tofu

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"nyl/internal/digest"
	"nyl/internal/secret"
)

// part is a text or a number inside a secret that is JSON text. A diff shows such a secret taken apart.
type part struct {
	// name is that of the nearest field around it.
	name, text string
}

// addWithCredentials tells a masker of a value, and of the credentials in the JSON documents that it spells, which it returns.
func addWithCredentials(masker *secret.Masker, value digest.Value) []digest.Value {
	documents := embeddedIn(value)
	masker.AddValue(value)
	masker.AddValue(digest.Array(fieldsNamed(digest.Array(documents...), secret.IsCredentialName)...))
	return documents
}

// embeddedIn returns the documents that the value's texts spell in JSON, and those within them.
func embeddedIn(value digest.Value) []digest.Value {
	var documents []digest.Value
	for _, leaf := range partsOf("", value) {
		if strings.IndexAny(strings.TrimSpace(leaf.text), "{[") != 0 {
			continue
		}
		if document, err := digest.Parse([]byte(leaf.text)); err == nil {
			documents = append(append(documents, document), embeddedIn(document)...)
		}
	}
	return documents
}

func partsOf(name string, value digest.Value) []part {
	if value.Type() == digest.TypeString || value.Type() == digest.TypeNumber {
		return []part{{name, value.Text()}}
	}
	var parts []part
	for _, item := range value.Items() {
		parts = append(parts, partsOf(name, item)...)
	}
	for name, field := range value.Fields() {
		parts = append(parts, partsOf(name, field)...)
	}
	return parts
}

// fieldsNamed returns the texts, at any depth, whose names are picked.
func fieldsNamed(value digest.Value, picks func(name string) bool) []digest.Value {
	var found []digest.Value
	for _, item := range value.Items() {
		found = append(found, fieldsNamed(item, picks)...)
	}
	for name, field := range value.Fields() {
		if field.Type() == digest.TypeString && picks(name) {
			found = append(found, field)
		}
		found = append(found, fieldsNamed(field, picks)...)
	}
	return found
}

// plainParts tells the harmless parts of JSON secrets, such as a database's engine, from the rest.
type plainParts struct {
	// source is the module's files and the values of its plain variables.
	source string
	// updates gives the values that the plan puts in an unmarked value's place.
	updates map[string][]string
}

// secretAmong returns the texts of the parts that are not harmless. A part is harmless
// if its name is no credential's and the source spells it out. So is the one before
// it, if the plan shows the same change in an attribute that has no mark.
func (p plainParts) secretAmong(parts []part) []string {
	spelled := map[part]bool{}
	for _, each := range parts {
		if _, judged := spelled[each]; !judged {
			spelled[each] = !secret.IsCredentialName(each.name) && p.spells(each.text)
		}
	}
	var texts []string
	for each, harmless := range spelled {
		if !harmless && !slices.ContainsFunc(p.updates[each.text], func(next string) bool { return spelled[part{each.name, next}] }) {
			texts = append(texts, each.text)
		}
	}
	return texts
}

// spells reports whether the source has the text, other than as a piece of a longer word or number.
func (p plainParts) spells(text string) bool {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	for from := 0; text != ""; from++ {
		found := strings.Index(p.source[from:], text)
		if found < 0 {
			break
		}
		from += found
		if !inWord(utf8.DecodeLastRuneInString(p.source[:from])) && !inWord(utf8.DecodeRuneInString(p.source[from+len(text):])) {
			return true
		}
	}
	return false
}
