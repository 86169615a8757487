package firestartr

import (
	"cmp"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
	"nyl/internal/unit/exact"
)

// checkWrittenSecrets keeps HCL out of a manifest if it spells out a credential,
// or can't be searched for one. field is where the text was written.
func checkWrittenSecrets(field exact.Node, text string) error {
	at := func(line int) finding.Position {
		if strings.Contains(strings.TrimSpace(text), "\n") { // a block of YAML starts below its key
			return finding.Position{File: field.Position.File, Line: field.Position.Line + line}
		}
		return field.Position
	}
	blocks, err := module.ReadBlocks(field.Name, []byte(text+"\n"))
	if err != nil {
		f := finding.From(err, module.CodeSyntax)[0]
		return refusal(at(f.Line), "the HCL of %s does not parse: %s", field.Name, f.Message)
	}
	for _, block := range blocks {
		for _, argument := range block.Arguments {
			if spellsSecret(block, argument) {
				return refusal(at(argument.Line), "the HCL of %s spells out a credential in %q", field.Name, argument.Name)
			}
		}
	}
	return nil
}

func spellsSecret(block module.WrittenBlock, argument module.WrittenArgument) bool {
	if slices.ContainsFunc(argument.Texts, config.PieceHasSecretForm) {
		return true
	}
	value := textsOnly(argument.Value)
	switch block.Type {
	case "provider":
		return config.IsCredential(familyOf(cmp.Or(block.Labels...)), argument.Name, value)
	case "variable":
		isSensitive := slices.ContainsFunc(block.Arguments, func(a module.WrittenArgument) bool { return a.Name == "sensitive" && a.Value.IsTrue() })
		return argument.Name == "default" &&
			(isSensitive && value.Type() == digest.TypeString && value.Text() != "" || looksSecret(cmp.Or(block.Labels...), value))
	default:
		return looksSecret(argument.Name, value)
	}
}

// looksSecret judges a module's own values, at any depth.
func looksSecret(name string, value digest.Value) bool {
	switch value.Type() {
	case digest.TypeArray:
		return slices.ContainsFunc(value.Items(), func(item digest.Value) bool { return looksSecret(name, item) })
	case digest.TypeObject:
		return looksSecret(value.Field("name").Text(), value.Field("value")) ||
			slices.ContainsFunc(value.Names(), func(key string) bool { return looksSecret(key, value.Field(key)) })
	case digest.TypeString:
		return config.SpellsSecret(name, value.Text())
	default:
		return false
	}
}

// familyOf returns the backend type by whose rules a provider's settings are judged.
func familyOf(provider string) string {
	if strings.HasPrefix(provider, "az") {
		return "azurerm"
	}
	return ""
}

// textsOnly blanks the numbers, so that a setting such as token_retries: 3 is not taken for a credential.
func textsOnly(value digest.Value) digest.Value {
	return mapScalars(value, func(scalar digest.Value) digest.Value {
		if scalar.Type() == digest.TypeString {
			return scalar
		}
		return digest.Bool(false)
	})
}

func mapScalars(value digest.Value, change func(digest.Value) digest.Value) digest.Value {
	switch value.Type() {
	case digest.TypeArray:
		var items []digest.Value
		for _, item := range value.Items() {
			items = append(items, mapScalars(item, change))
		}
		return digest.Array(items...)
	case digest.TypeObject:
		fields := map[string]digest.Value{}
		for name, field := range value.Fields() {
			fields[name] = mapScalars(field, change)
		}
		return digest.Object(fields)
	default:
		return change(value)
	}
}
