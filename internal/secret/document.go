package secret

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"nyl/internal/lazy"
)

var quotedAssignment = lazy.Regexp(`([\w-]+)"?\s*[=:]\s*("(?:[^"\\]|\\.)*")`)

// assignedValues returns the quoted values of the wanted names in HCL or JSON, which may stand amid other text.
func assignedValues(document string, wanted func(name string) bool) []string {
	var found []string
	for _, match := range quotedAssignment().FindAllStringSubmatch(document, -1) {
		if name, quoted := match[1], match[2]; wanted(name) {
			found = append(found, unquoted(quoted))
			if text, err := strconv.Unquote(quoted); err == nil {
				found = append(found, text)
			}
		}
	}
	return found
}

// storedSecret matches the fields in which charts and manifests give the name of a Kubernetes Secret.
var storedSecret = lazy.Regexp(`(?i)(existing|pull|tls).*secret$`)

func isPasswordField(name string) bool {
	return isPasswordName(name) && !storedSecret().MatchString(name)
}

// documentPasswords returns the passwords in JSON, YAML or HCL: those
// in fields of their own, and those in any field's connection string.
func documentPasswords(text string) (found []string) {
	if strings.Contains(text, `"`) {
		found = assignedValues(text, isPasswordField)
	}
	if !slices.ContainsFunc([]string{`":`, ": ", ":\n", `["`}, func(sign string) bool { return strings.Contains(text, sign) }) {
		return found
	}
	// JSON is YAML too. A node's aliases are not expanded, so its size is that of the text.
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return found
		}
		if root := document.Content[0]; root.Kind != yaml.ScalarNode {
			found = append(found, nodePasswords(root)...)
		}
	}
}

func nodePasswords(node *yaml.Node) (found []string) {
	if node.Kind == yaml.ScalarNode {
		return connectionPasswords(node.Value)
	}
	for _, child := range node.Content {
		found = append(found, nodePasswords(child)...)
	}
	if node.Kind != yaml.MappingNode {
		return found
	}
	fields := map[string]string{}
	for pair := range slices.Chunk(node.Content, 2) {
		if tag := pair[1].ShortTag(); pair[1].Kind == yaml.ScalarNode && tag != "!!bool" && tag != "!!null" {
			fields[pair[0].Value] = pair[1].Value
			if isPasswordField(pair[0].Value) {
				found = append(found, pair[1].Value)
			}
		}
	}
	// A list of variables gives each as a name and a value.
	if value := fields["value"]; value != "" && isPasswordField(fields["name"]) {
		found = append(found, value)
	}
	return found
}
