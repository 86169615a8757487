package native

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"nyl/internal/digest"
	"nyl/internal/driver"
)

const stateVersion = 4

var errStateVersion = errors.New("it is not a state of format version 4")

// State is a state file. It holds secrets in clear. The zero State stands for a
// backend that has no state object.
type State struct {
	// JSON is the document, without the text that the tool printed around it.
	JSON []byte
	stateDocument
}

type stateDocument struct {
	Version   int               `json:"version"`
	Lineage   string            `json:"lineage"`
	Serial    uint64            `json:"serial"`
	Outputs   map[string]Output `json:"outputs"`
	Resources []struct {
		Mode      tfjson.ResourceMode `json:"mode"`
		Module    string              `json:"module"`
		Type      string              `json:"type"`
		Name      string              `json:"name"`
		Instances []instance          `json:"instances"`
	} `json:"resources"`
	Checks     []storedChecks `json:"check_results"`
	Encryption string         `json:"encryption_version"`
}

// Output is a root module's output in a state.
type Output struct {
	Value     digest.Value `json:"value"`
	Sensitive bool         `json:"sensitive"`
}

type instance struct {
	Key        digest.Value `json:"index_key"`
	Deposed    string       `json:"deposed"`
	Attributes digest.Value `json:"attributes"`
	Sensitive  [][]pathStep `json:"sensitive_attributes"`
}

// pathStep is an attribute's name, or a key or index together with its type.
type pathStep struct {
	Value digest.Value `json:"value"`
}

// ParseState reads a state file, or the output of `state pull`.
func ParseState(output []byte) (*State, error) {
	if len(bytes.TrimSpace(output)) == 0 {
		return &State{}, nil
	}
	document, text, err := decode[stateDocument](output)
	switch {
	case err != nil:
		return nil, err
	case document.Encryption != "":
		return nil, errors.New("it is encrypted")
	case document.Version != stateVersion:
		return nil, errStateVersion
	case document.Lineage == "" && len(document.Resources) > 0:
		return nil, errors.New("it has resources but no lineage, so it can't be told from another state")
	case document.Lineage == "":
		return &State{}, nil
	}
	return &State{JSON: text, stateDocument: document}, nil
}

// StateOfPlan returns the state that a saved plan was made from, which saves
// starting the tool once more. The file's layout is the tools' own affair, and
// OpenTofu may encrypt it, so a caller must be ready for an error.
func StateOfPlan(file string) (*State, error) {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	// Only the refreshed state has the lineage. Only the previous one is what the
	// backend holds: a refresh drops vanished resources and adds constant outputs.
	refreshed, err := entry[struct {
		Lineage *string `json:"lineage"`
		Serial  uint64  `json:"serial"`
	}](archive, "tfstate")
	if err != nil {
		return nil, err
	}
	previous, err := entry[stateDocument](archive, "tfstate-prev")
	switch {
	case err != nil:
		return nil, err
	case refreshed.document.Lineage == nil || previous.document.Version != stateVersion:
		return nil, errors.New("the saved plan has an unknown layout")
	case *refreshed.document.Lineage == "" && len(previous.document.Resources) > 0:
		return nil, errors.New("the saved plan doesn't say which state it was made from")
	case *refreshed.document.Lineage == "":
		return &State{}, nil
	}
	previous.document.Lineage, previous.document.Serial = *refreshed.document.Lineage, refreshed.document.Serial
	return &State{JSON: previous.text, stateDocument: previous.document}, nil
}

type decoded[T any] struct {
	document T
	text     []byte
}

func entry[T any](archive fs.FS, name string) (decoded[T], error) {
	content, err := fs.ReadFile(archive, name)
	if err != nil {
		return decoded[T]{}, err
	}
	document, text, err := decode[T](content)
	return decoded[T]{document, text}, err
}

// Facts returns what may be recorded of the state.
func (s *State) Facts() driver.NativeState {
	facts := driver.NativeState{Lineage: s.Lineage, Serial: s.Serial, Outputs: len(s.Outputs), Bytes: len(s.JSON)}
	for _, resource := range s.Resources {
		// One of a mode that nyl doesn't know counts, so that its state never passes for empty.
		if resource.Mode != modeData && resource.Mode != modeEphemeral {
			facts.Resources += len(resource.Instances)
		}
	}
	return facts
}

// Secrets returns the sensitive attributes and outputs.
func (s *State) Secrets() []digest.Value {
	var secrets []digest.Value
	for _, output := range s.Outputs {
		if output.Sensitive {
			secrets = append(secrets, output.Value)
		}
	}
	for _, resource := range s.Resources {
		for _, instance := range resource.Instances {
			for _, path := range instance.Sensitive {
				secrets = append(secrets, follow(instance.Attributes, path))
			}
		}
	}
	return secrets
}

func follow(value digest.Value, path []pathStep) digest.Value {
	for _, step := range path {
		if !isContainer(value) {
			break
		}
		value = untyped(childOf(value, untyped(step.Value).Text()))
	}
	return value
}

// untyped unwraps a value whose type the schema leaves open, which a state
// stores as {"value": …, "type": …}.
func untyped(value digest.Value) digest.Value {
	inner, wrapped := value.Lookup("value")
	kind := value.Field("type")
	isType := kind.Type() == digest.TypeArray || slices.Contains([]string{"string", "number", "bool"}, kind.Text())
	if wrapped && value.Len() == 2 && isType {
		return inner
	}
	return value
}

// Types returns the type of each resource and data source.
func (s *State) Types() []string {
	types := make([]string, len(s.Resources))
	for i, resource := range s.Resources {
		types[i] = resource.Type
	}
	return types
}
