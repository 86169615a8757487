package firestartr

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/tofu/config"
	"nyl/internal/unit/exact"
	"nyl/internal/words"
)

// translateProvider keeps plain settings as config. Secrets and templates need HCL,
// in which each secret is a sensitive variable that env.secrets sets.
func (c *providerConfig) translateProvider() {
	if c.tofuType = c.spec("type").Text; c.tofuType == "" {
		c.note(refusal(c.written.Position, "%s has no type", c))
		return
	}
	field := c.spec("inline")
	if field.Text != "" {
		c.inline = c.withVariables(field.Text, field.Position)
	} else {
		field = c.spec("config")
		settings := c.withoutSecrets(nil, "", c.writtenSettings())
		if config.EscapeTemplates(settings).Equal(settings) {
			c.settings = settings
			return
		}
		c.inline = c.asBlock(settings)
	}
	c.inline = strings.TrimRight(c.inline, "\n") + "\n"
	if err := checkWrittenSecrets(exact.Node{Name: c.String(), Position: field.Position}, c.inline); err != nil {
		c.note(finding.From(err, CodeRefused)[0].WithHint(`correct that; a credential belongs in spec.secrets, and in quotes as "${{ secrets.NAME }}"`))
	}
	for _, variable := range slices.Sorted(maps.Keys(c.secrets)) {
		c.inline += fmt.Sprintf("variable %q {\n  type      = string\n  sensitive = true\n}\n", strings.TrimPrefix(variable, "TF_VAR_"))
	}
}

func (c *providerConfig) asBlock(settings digest.Value) string {
	b := blockWriter{guessed: map[string]bool{}}
	b.block("", "provider "+strconv.Quote(c.tofuType), settings)
	if len(b.guessed) > 0 {
		c.note(remark(c.spec("config").Position, "%s is written as HCL, with a block for %s", c, words.Join(b.guesses())).
			WithHint("if the provider takes a map there, put = after the name"))
	}
	return b.String()
}

func (c *providerConfig) withVariables(text string, at finding.Position) string {
	return configSecret().ReplaceAllStringFunc(text, func(reference string) string {
		name := configSecret().FindStringSubmatch(reference)[1]
		return c.variableFor(name, c.secretKey(name, at))
	})
}

// variableFor returns the interpolation of a secret. Its variable's name has the
// config's, since no two ProviderConfigs of a unit may declare the same one.
func (c *providerConfig) variableFor(name, key string) string {
	base := "secret_" + strings.ReplaceAll(c.name+"_"+proposal.Name(name), "-", "_")
	variable := base
	for n := 2; c.secrets["TF_VAR_"+variable] != "" && c.secrets["TF_VAR_"+variable] != key; n++ {
		variable = base + "_" + strconv.Itoa(n)
	}
	c.secrets["TF_VAR_"+variable] = key
	return "${var." + variable + "}"
}

// withoutSecrets puts a variable in place of each secret and of each credential that is spelt out.
func (c *providerConfig) withoutSecrets(path []string, setting string, value digest.Value) digest.Value {
	isCredential := config.IsCredential(familyOf(c.tofuType), setting, textsOnly(value))
	switch {
	case !isCredential && !configSecret().MatchString(value.String()):
		return value
	case value.Type() == digest.TypeArray:
		var items []digest.Value
		for i, item := range value.Items() {
			items = append(items, c.withoutSecrets(append(path, strconv.Itoa(i)), setting, item))
		}
		return digest.Array(items...)
	case value.Type() == digest.TypeObject:
		fields := map[string]digest.Value{}
		for name, field := range value.Fields() {
			fields[name] = c.withoutSecrets(append(path, name), name, field)
		}
		return digest.Object(fields)
	case strings.Contains(value.Text(), "${"):
		return digest.String(c.withVariables(value.Text(), c.spec("config").Position))
	default:
		name := strings.Join(path, "_")
		return digest.String(c.variableFor(name, c.keyForWritten(name)))
	}
}

// requirement returns the provider's source and version. Firestartr lets the module's own
// requirement rule, and nyl refuses two that differ. So each is left out where a module may have one.
func (c *providerConfig) requirement(users []*workspace) []proposal.Field {
	source, version := c.spec("source").Text, c.spec("version").Text
	for _, w := range users {
		if w.code.module == nil {
			version = ""
		} else if own := w.code.module.Requirements[c.tofuType]; own.Source != "" || own.Version != "" {
			source, version = "", ""
		}
		for _, other := range w.providers {
			if other.tofuType == c.tofuType && other.spec("version").Text != c.spec("version").Text {
				version = ""
			}
		}
	}
	if written := c.spec("version"); written.Text != version {
		c.note(remark(written.Position, "the version of %s is left out, since a module or another config may ask for a different one", c).
			WithHint("check the version that the lock files get"))
	}
	return []proposal.Field{{Name: "source", Value: digest.String(source)}, {Name: "version", Value: digest.String(version)}}
}
