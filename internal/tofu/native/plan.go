package native

import (
	"fmt"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"nyl/internal/digest"
)

// Plan is the output of `show -json` for a saved plan. It holds secrets in clear.
type Plan struct {
	// JSON is the document, without the text that the tool printed around it.
	JSON []byte
	planDocument
	// parts has every key of the document, also those that nyl doesn't read.
	parts map[string]filled
}

// planStructure is terraform-json's Plan without its methods, so that fields can be laid over it.
type planStructure tfjson.Plan

// planDocument takes its structure from terraform-json, and has fields of its own
// for the parts that hold values. The library passes those through floats, and a
// sensitive number could then not be masked. It also lacks "errored" and "ephemeral".
type planDocument struct {
	planStructure
	Variables map[string]struct {
		Value digest.Value `json:"value"`
	} `json:"variables"`
	ResourceChanges []resourceChange  `json:"resource_changes"`
	ResourceDrift   []resourceChange  `json:"resource_drift"`
	OutputChanges   map[string]change `json:"output_changes"`
	Invocations     []invocation      `json:"action_invocations"`
	Errored         bool              `json:"errored"`
	// PlannedValues repeats what the changes say, so it is not decoded.
	PlannedValues filled `json:"planned_values"`
	PriorState    struct {
		Values struct {
			Outputs map[string]Output `json:"outputs"`
			Root    stateModule       `json:"root_module"`
		} `json:"values"`
	} `json:"prior_state"`
	Configuration struct {
		Root struct {
			Variables map[string]declaration `json:"variables"`
			Outputs   map[string]declaration `json:"outputs"`
		} `json:"root_module"`
	} `json:"configuration"`
}

type declaration struct {
	Sensitive bool `json:"sensitive"`
	Ephemeral bool `json:"ephemeral"`
}

type stateModule struct {
	Resources []struct {
		Address string       `json:"address"`
		Values  digest.Value `json:"values"`
		Marks   digest.Value `json:"sensitive_values"`
	} `json:"resources"`
	Children []stateModule `json:"child_modules"`
}

const (
	modeManaged                       = tfjson.ManagedResourceMode
	modeData                          = tfjson.DataResourceMode
	modeEphemeral tfjson.ResourceMode = "ephemeral"
)

type resourceChange struct {
	tfjson.ResourceChange
	Index  digest.Value `json:"index"`
	Change change       `json:"change"`
}

type change struct {
	Actions     tfjson.Actions `json:"actions"`
	Before      digest.Value   `json:"before"`
	After       digest.Value   `json:"after"`
	Unknown     digest.Value   `json:"after_unknown"`
	BeforeMarks digest.Value   `json:"before_sensitive"`
	AfterMarks  digest.Value   `json:"after_sensitive"`
	Importing   digest.Value   `json:"importing"`
}

func (c change) before() marked { return marked{c.Before, c.BeforeMarks} }
func (c change) after() marked  { return marked{c.After, c.AfterMarks} }

// ParsePlan reads a plan from the tool's output.
func ParsePlan(output []byte) (*Plan, error) {
	document, text, err := decode[planDocument](output)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(document.FormatVersion, "1.") {
		return nil, fmt.Errorf("its format version is %q, and nyl reads version 1", document.FormatVersion)
	}
	parts, _, err := decode[map[string]filled](text)
	if err != nil {
		return nil, err
	}
	return &Plan{JSON: text, planDocument: document, parts: parts}, nil
}

// MarkOutput treats an output as sensitive, whatever the module says.
func (p *Plan) MarkOutput(name string) {
	if c, ok := p.OutputChanges[name]; ok {
		c.BeforeMarks, c.AfterMarks = digest.Bool(true), digest.Bool(true)
		p.OutputChanges[name] = c
	}
	if _, ok := p.Configuration.Root.Outputs[name]; ok {
		p.Configuration.Root.Outputs[name] = declaration{Sensitive: true}
	}
}

// MarkVariable treats a variable as sensitive, whatever the module says.
func (p *Plan) MarkVariable(name string) {
	if _, ok := p.Configuration.Root.Variables[name]; ok {
		p.Configuration.Root.Variables[name] = declaration{Sensitive: true}
	}
}

// PlannedOutput is what a plan knows of one of the module's outputs.
type PlannedOutput struct {
	// Value lacks the parts that are unknown until apply.
	Value digest.Value
	// Complete says that no part is.
	Complete bool
	// Sensitive is the module's own word. The plan's marks lag one apply behind it.
	Sensitive bool
}

// Output returns an output that the module declares.
func (p *Plan) Output(name string) (PlannedOutput, bool) {
	declared, ok := p.Configuration.Root.Outputs[name]
	c := p.OutputChanges[name]
	return PlannedOutput{Value: c.After, Complete: trueLeaves(c.Unknown).IsZero(), Sensitive: declared.Sensitive}, ok
}

// KnownValues returns the managed resources' and the outputs' values as JSON,
// before the plan and as far as they are known after it.
func (p *Plan) KnownValues() (before, after []byte) {
	add := func(c change) { before, after = c.Before.AppendJSON(before), c.After.AppendJSON(after) }
	for _, resource := range p.ResourceChanges {
		if resource.Mode == modeManaged {
			add(resource.Change)
		}
	}
	for _, c := range p.OutputChanges {
		add(c)
	}
	return before, after
}
