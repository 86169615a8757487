package shape

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

// bounds words the keywords that hold a number.
var bounds = map[string]string{
	"minimum":          "must be at least %s",
	"maximum":          "must be at most %s",
	"exclusiveMinimum": "must be more than %s",
	"exclusiveMaximum": "must be less than %s",
	"minLength":        "must have at least %s characters",
	"maxLength":        "may have at most %s characters",
	"minItems":         "must have at least %s items",
	"maxItems":         "may have at most %s items",
	"minProperties":    "must have at least %s fields",
	"maxProperties":    "may have at most %s fields",
}

var typeNames = map[string]string{
	"string": "a string", "integer": "a whole number", "number": "a number", "boolean": "a boolean",
	"array": "a list", "object": "a map", "null": "null",
}

// describe words one violation. Text is quoted only where it should be one of a few
// words: any other may hold a credential.
func (e explainer) describe(b violation, fallback string) finding.List {
	rule := b.rules.Field(b.keyword)
	var fault finding.Finding
	switch {
	case b.keyword == "additionalProperties":
		return e.unknownFields(b)
	case b.keyword == "required":
		return e.missingFields(b, rule)
	case b.keyword == "type":
		fault = e.wrongType(b, texts(rule))
	case b.keyword == "enum" || b.keyword == "const":
		fault = e.fault(b, "must be %s, not %.60q", either(texts(rule)), b.node.Text).
			WithHint("%s", finding.Suggest(b.node.Text, texts(rule)))
	case b.keyword == "pattern":
		fault = e.fault(b, "does not have the form %s", rule.Text())
	case b.keyword == "uniqueItems":
		fault = e.fault(b, "lists an item twice").WithHint("remove one")
	case b.keyword == "oneOf" || b.keyword == "not":
		fault = e.fault(b, "has fields that don't go together")
	case strings.HasPrefix(b.keyword, "min") && b.keyword != "minimum" && rule.Text() == "1":
		fault = e.fault(b, "must not be empty")
	case bounds[b.keyword] != "":
		fault = e.fault(b, bounds[b.keyword], rule.Text())
	default:
		fault = e.fault(b, "is invalid: %s", fallback)
	}
	return finding.List{fault}
}

// fault starts with the value's name, and has the schema's description for a hint.
func (e explainer) fault(b violation, format string, args ...any) finding.Finding {
	return finding.Errorf(e.schema.code, "%s %s", cmp.Or(b.name, "the document"), fmt.Sprintf(format, args...)).
		WithHint("%s", hintOf("correct it", b.rules)).At(b.node.Position)
}

func hintOf(advice string, rules digest.Value) string {
	if description, ok := rules.Lookup("description"); ok {
		return advice + ". " + description.Text()
	}
	return advice
}

func (e explainer) wrongType(b violation, types []string) finding.Finding {
	var wanted []string
	for _, name := range types {
		if !slices.Contains(wanted, typeNames[name]) {
			wanted = append(wanted, typeNames[name])
		}
	}
	fault := e.fault(b, "must be %s, not %s", either(wanted), typeNames[b.node.Type.String()])
	switch examples := b.rules.Field("examples").Items(); {
	case len(examples) > 0:
		return fault.WithHint("write it like %s", examples[0].Text())
	case b.node.IsScalar() && slices.Contains(types, "string"):
		return fault.WithHint("quote it: %.60q", b.node.Text)
	case b.node.IsScalar() && slices.Contains(types, "boolean"):
		return fault.WithHint("write true or false, without quotes")
	case b.node.Type == digest.TypeString && (slices.Contains(types, "integer") || slices.Contains(types, "number")):
		return fault.WithHint("write it in digits, without quotes")
	case b.node.IsScalar() && slices.Contains(types, "array"):
		return fault.WithHint("write a list, with brackets around it and commas between its items")
	}
	return fault
}

func (e explainer) unknownFields(b violation) finding.List {
	var faults finding.List
	known := b.rules.Field("properties").Names()
	for _, name := range b.unknown() {
		faults = append(faults, finding.Errorf(e.schema.code, "unknown field %q in %s", name, cmp.Or(b.name, "the document")).
			WithHint("%s", finding.Suggest(name, known)).At(b.node.Field(name).Position))
	}
	return faults
}

func (e explainer) missingFields(b violation, required digest.Value) finding.List {
	if e.document.Partial {
		return nil
	}
	var faults finding.List
	for _, name := range b.missing(required) {
		misspelt := b.rules.Field("additionalProperties").Equal(digest.Bool(false)) && finding.Nearest(name, b.unknown()) != ""
		if !misspelt {
			faults = append(faults, finding.Errorf(e.schema.code, "%s is missing", join(b.name, name)).
				WithHint("%s", hintOf("add it", b.rules.Field("properties").Field(name))).At(b.node.Position))
		}
	}
	return faults
}

func (b violation) unknown() []string {
	return slices.DeleteFunc(b.node.Names(), func(name string) bool {
		_, known := b.rules.Field("properties").Lookup(name)
		return known || slices.ContainsFunc(b.rules.Field("patternProperties").Names(), func(pattern string) bool {
			return regexp.MustCompile(pattern).MatchString(name) // the library has compiled it already
		})
	})
}

func (b violation) missing(required digest.Value) []string {
	return slices.DeleteFunc(texts(required), func(name string) bool {
		_, present := b.node.Lookup(name)
		return present
	})
}

// texts returns a list's items as text, or any other value as the only one.
func texts(v digest.Value) []string {
	if v.Type() != digest.TypeArray {
		return []string{v.Text()}
	}
	var all []string
	for _, item := range v.Items() {
		all = append(all, item.Text())
	}
	return all
}

func either(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}
