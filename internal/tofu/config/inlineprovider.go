package config

import (
	"fmt"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/tofu/module"
)

// inlineProviderFile goes by a ProviderConfig's place in the list, since its name is not in the key.
func inlineProviderFile(index int) string { return fmt.Sprintf("nyl_context_%d.tf", index+1) }

func inInlineProvider(f finding.Finding, index int) finding.Finding {
	return inText(f, "inline", item("/context/providers", index).Child("inline"))
}

func inlineBlocks(provider driver.ProviderConfig) ([]module.WrittenBlock, error) {
	return module.ReadBlocks("inline", []byte(provider.Inline+"\n"))
}

// declarations returns the providers that a ProviderConfig configures, and the variables that it declares.
func declarations(provider driver.ProviderConfig) (addresses, variables []string) {
	if provider.Inline == "" {
		return []string{module.ProviderAddress(provider.Type, text(provider.Config.Field("alias")))}, nil
	}
	blocks, _ := inlineBlocks(provider) // Describe has reported any fault
	for _, block := range blocks {
		if block.Type == "variable" {
			variables = append(variables, block.Labels...)
			continue
		}
		alias := ""
		for _, argument := range block.Arguments {
			if argument.Name == "alias" {
				alias = text(argument.Value)
			}
		}
		addresses = append(addresses, module.ProviderAddress(provider.Type, alias))
	}
	return addresses, variables
}

// checkInlineProviders runs before anything is recorded, since a record holds the text as written.
func (s Spec) checkInlineProviders() (faults finding.List) {
	for i, provider := range s.Context.Providers {
		if provider.Inline == "" {
			continue
		}
		for _, f := range checkInline(provider) {
			if f.Line > 0 {
				f = inInlineProvider(f, i)
			}
			faults = append(faults, f.InField(string(item("/context/providers", i).Child("inline"))))
		}
	}
	return faults
}

func checkInline(provider driver.ProviderConfig) (faults finding.List) {
	if !provider.Config.IsZero() {
		return finding.List{finding.Errorf(CodeSpec, "ProviderConfig %q has both config and inline", provider.Name).WithHint("keep one of them")}
	}
	if fileHoldsPrivateKey(provider.Inline) {
		return finding.List{providerCredential(provider, "inline")}
	}
	blocks, err := inlineBlocks(provider)
	if err != nil {
		return finding.From(err, module.CodeSyntax)
	}
	isProvider := func(b module.WrittenBlock) bool {
		return b.Type == "provider" && slices.Equal(b.Labels, []string{provider.Type})
	}
	if !slices.ContainsFunc(blocks, isProvider) {
		return finding.List{finding.Errorf(CodeSpec, "ProviderConfig %q has no block for provider %q", provider.Name, provider.Type).
			WithHint("write provider %q { … }, or correct its type", provider.Type)}
	}
	for _, block := range blocks {
		isVariable := block.Type == "variable" && len(block.Labels) == 1
		if !isVariable && !isProvider(block) {
			faults = append(faults, finding.Errorf(CodeSpec, "ProviderConfig %q may hold only variables and blocks for provider %q", provider.Name, provider.Type).
				WithHint("move this %s block to the module, or to extraFiles", block.Type).At(finding.Position{Line: block.Line}))
			continue
		}
		for _, argument := range block.Arguments {
			if isVariable {
				if argument.Name != "default" {
					continue
				}
				argument.Name = block.Labels[0]
			}
			if isWrittenCredential(provider, argument) {
				faults = append(faults, providerCredential(provider, argument.Name).At(finding.Position{Line: argument.Line}))
			}
		}
	}
	return faults
}

func isWrittenCredential(provider driver.ProviderConfig, argument module.WrittenArgument) bool {
	return IsCredential(familyOf(provider), argument.Name, argument.Value) || slices.ContainsFunc(argument.Texts, pieceHoldsCredential)
}

// awaitsValue matches the end of a template's piece that is followed by a variable, as in "?token=${var.token}".
var awaitsValue = lazy.Regexp(`[\w-]+\s*=\s*['"]?$`)

// pieceHoldsCredential judges a piece of an expression by its form alone. Under a
// credential's name, a piece such as "Bearer " or a file's path is no secret.
func pieceHoldsCredential(piece string) bool {
	return IsCredential("", "", digest.String(awaitsValue().ReplaceAllString(piece, "")))
}
