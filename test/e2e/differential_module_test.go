package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// resourceType says how to write a resource so that, but for its id, it is the same in every run.
type resourceType struct {
	name, provider string
	arguments      string // %[1]s is an expression for a string, and %[2]d the resource's number
	attribute      string // what other blocks read
}

var (
	localFile     = resourceType{"local_file", "local", "content = %[1]s\n  filename = pathexpand(\"~/file-%[2]d\")", "content"}
	nullResource  = resourceType{"null_resource", "null", "triggers = { text = %[1]s, number = %[2]d }", "triggers.text"}
	randomInteger = resourceType{"random_integer", "random", "keepers = { text = %[1]s }\n  seed = \"%[2]d\"\n  min = 1\n  max = 1000", "result"}
	terraformData = resourceType{"terraform_data", "", "input = %[1]s\n  triggers_replace = %[2]d", "output"}
)

// generatedResource depends only on resources with a lower number, so there is never a cycle.
type generatedResource struct {
	resourceType
	number, renames, edits        int
	reads                         *generatedResource
	dependsOn                     []*generatedResource
	createBeforeDestroy, hasAlias bool
	hasOutput, hasDataSource      bool
}

func (r *generatedResource) label() string   { return fmt.Sprintf("r%d_%d", r.number, r.renames) }
func (r *generatedResource) address() string { return r.name + "." + r.label() }

func (r *generatedResource) String() string {
	text := fmt.Sprintf("edit %d", r.edits)
	if r.reads != nil {
		text += fmt.Sprintf(" of ${%s.%s}", r.reads.address(), r.reads.attribute)
	}
	var dependsOn []string
	for _, other := range r.dependsOn {
		dependsOn = append(dependsOn, other.address())
	}

	var out strings.Builder
	fmt.Fprintf(&out, "resource %q %q {\n  %s\n", r.name, r.label(), fmt.Sprintf(r.arguments, `"`+text+`"`, r.number))
	if r.hasAlias {
		fmt.Fprintf(&out, "  provider = %s.other\n", r.provider)
	}
	fmt.Fprintf(&out, "  depends_on = [%s]\n", strings.Join(dependsOn, ", "))
	fmt.Fprintf(&out, "  lifecycle { create_before_destroy = %t }\n}\n", r.createBeforeDestroy)
	if r.hasOutput {
		fmt.Fprintf(&out, "output \"o%d\" { value = %s.%s }\n", r.number, r.address(), r.attribute)
	}
	if r.hasDataSource {
		fmt.Fprintf(&out, "data \"local_file\" \"d%d\" {\n  filename = \"backend.tf\"\n  depends_on = [%s]\n}\n", r.number, r.address())
	}
	return out.String()
}

// generatedModule is a root module that seeded edits change.
type generatedModule struct {
	random    *rand.Rand
	types     []resourceType
	resources []*generatedResource
	added     int
	kept      []string // blocks that outlast their resources
	lostFiles []string // to delete from the home folder before the next apply
}

// newGeneratedModule starts with a resource of each of its types. The null and random
// providers take turns, since starting providers is most of what a step costs.
func newGeneratedModule(seed uint64) *generatedModule {
	m := &generatedModule{
		random: rand.New(rand.NewPCG(seed, 0)),
		types:  []resourceType{localFile, terraformData, []resourceType{nullResource, randomInteger}[(seed+seed/2)%2]},
	}
	for _, i := range m.random.Perm(len(m.types)) {
		m.add(m.types[i])
	}
	return m
}

func (m *generatedModule) String() string {
	var out strings.Builder
	out.WriteString("terraform {\n  required_providers {\n")
	for _, kind := range m.types {
		if kind.provider != "" {
			fmt.Fprintf(&out, "    %s = { source = \"hashicorp/%[1]s\" }\n", kind.provider)
		}
	}
	out.WriteString("  }\n}\n")
	for _, r := range m.resources {
		out.WriteString(r.String())
	}
	return out.String() + strings.Join(m.kept, "\n")
}

func (m *generatedModule) add(kind resourceType) {
	r := &generatedResource{resourceType: kind, number: m.added}
	if m.random.IntN(2) == 0 {
		r.reads = m.pick(func(*generatedResource) bool { return true })
	}
	m.resources, m.added = append(m.resources, r), m.added+1
}

func (m *generatedModule) remove(gone *generatedResource) {
	isGone := func(r *generatedResource) bool { return r == gone }
	m.resources = slices.DeleteFunc(m.resources, isGone)
	for _, r := range m.resources {
		if r.dependsOn = slices.DeleteFunc(r.dependsOn, isGone); r.reads == gone {
			r.reads = nil
		}
	}
}

// pick returns one of the resources that suit, or nil.
func (m *generatedModule) pick(suits func(*generatedResource) bool) *generatedResource {
	for _, i := range m.random.Perm(len(m.resources)) {
		if suits(m.resources[i]) {
			return m.resources[i]
		}
	}
	return nil
}

func (m *generatedModule) keep(block string) {
	if !slices.Contains(m.kept, block) {
		m.kept = append(m.kept, block)
	}
}

func (m *generatedModule) loseFile(r *generatedResource) {
	m.lostFiles = append(m.lostFiles, fmt.Sprintf("file-%d", r.number))
}

// moduleEdit is an ordinary edit, which is made to one resource that suits it.
type moduleEdit struct {
	name string
	// plansNothing says that it changes the state though its plan is empty.
	plansNothing bool
	suits        func(m *generatedModule, r *generatedResource) bool // nil if any does
	make         func(m *generatedModule, r *generatedResource)
}

func isLocalFile(_ *generatedModule, r *generatedResource) bool { return r.resourceType == localFile }

var moduleEdits = []moduleEdit{
	{name: "add", make: func(m *generatedModule, _ *generatedResource) {
		m.add(m.types[m.random.IntN(len(m.types))])
	}},
	{name: "remove", make: (*generatedModule).remove},
	{name: "change an argument", make: func(_ *generatedModule, r *generatedResource) { r.edits++ }},
	{name: "move", make: func(m *generatedModule, r *generatedResource) {
		from := r.address()
		r.renames++
		m.keep(fmt.Sprintf("moved {\n  from = %s\n  to = %s\n}", from, r.address()))
	}},
	{
		name: "depends_on", plansNothing: true,
		suits: func(m *generatedModule, r *generatedResource) bool { return r != m.resources[0] },
		make: func(m *generatedModule, r *generatedResource) {
			other := m.pick(func(other *generatedResource) bool { return other.number < r.number })
			if i := slices.Index(r.dependsOn, other); i >= 0 {
				r.dependsOn = slices.Delete(r.dependsOn, i, i+1)
			} else {
				r.dependsOn = append(r.dependsOn, other)
			}
		},
	},
	{name: "create_before_destroy", plansNothing: true, make: func(_ *generatedModule, r *generatedResource) {
		r.createBeforeDestroy = !r.createBeforeDestroy
	}},
	{
		name: "provider alias", plansNothing: true,
		suits: func(_ *generatedModule, r *generatedResource) bool { return r.provider != "" },
		make: func(m *generatedModule, r *generatedResource) {
			r.hasAlias = !r.hasAlias
			m.keep(fmt.Sprintf("provider %q { alias = \"other\" }", r.provider))
		},
	},
	{name: "data source", plansNothing: true, make: func(_ *generatedModule, r *generatedResource) { r.hasDataSource = !r.hasDataSource }},
	{name: "output", make: func(_ *generatedModule, r *generatedResource) { r.hasOutput = !r.hasOutput }},
	{name: "drift", suits: isLocalFile, make: (*generatedModule).loseFile},
	{name: "remove what has vanished", plansNothing: true, suits: isLocalFile, make: func(m *generatedModule, r *generatedResource) {
		m.loseFile(r)
		m.remove(r)
	}},
}

// edit makes an edit, after adding files until a resource suits it.
func (m *generatedModule) edit(e moduleEdit) {
	for {
		if r := m.pick(func(r *generatedResource) bool { return e.suits == nil || e.suits(m, r) }); r != nil {
			e.make(m, r)
			return
		}
		m.add(localFile)
	}
}
