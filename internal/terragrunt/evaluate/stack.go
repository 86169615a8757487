package evaluate

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"nyl/internal/finding"
)

// StackFolder is where Terragrunt generates a stack's units.
const StackFolder = ".terragrunt-stack"

const maxStackUnits = 10_000

// Member is a unit or a nested stack that a stack file declares.
type Member struct {
	// Dir is the folder that Terragrunt would generate, and Source the one that it would copy there.
	Dir, Source string
	// IsStack is set for a nested stack whose own members follow.
	IsStack bool
	// Findings holds an error if the member can't be imported.
	Findings finding.List
}

// ExpandStack returns the members of a stack at any depth, and makes their folders appear in the tree.
func ExpandStack(tree *Tree, host Host, dir string) []Member {
	return expandStack(tree, host, dir, []string{dir})
}

func expandStack(tree *Tree, host Host, dir string, above []string) (members []Member) {
	u := newUnit(tree, host, dir)
	u.within(path.Join(dir, StackFile), func(c *configuration) {
		for _, b := range c.merged("").Blocks {
			if b.Type != "unit" && b.Type != "stack" {
				continue
			}
			member, fault := u.place(b, above)
			if member.Findings = slices.Clone(u.Notes); fault != nil {
				member.Findings = append(member.Findings, *fault)
			}
			member.IsStack = b.Type == "stack" && fault == nil
			if members = append(members, member); member.IsStack {
				members = append(members, expandStack(tree, host, member.Dir, append(slices.Clone(above), member.Source))...)
			}
		}
	})
	if u.Fault != nil {
		members = append(members, Member{Dir: path.Join(dir, StackFolder), Findings: finding.List{*u.Fault}})
	}
	return members
}

func (u *Unit) place(b *Block, above []string) (Member, *finding.Finding) {
	source, sourceFault := u.Text(b.Settings["source"])
	written, pathFault := u.Text(b.Settings["path"])
	beside, flagFault := u.Flag(b.Settings["no_dot_terragrunt_stack"], false)
	member := Member{Dir: path.Join(u.dir, StackFolder, cmp.Or(written, b.Name))}
	if beside {
		member.Dir = path.Join(u.dir, cmp.Or(written, b.Name))
	}
	if fault := cmp.Or(sourceFault, pathFault, flagFault); fault != nil {
		return member, fault
	}
	// A nested stack's relative source starts where that stack was copied from.
	from := u.tree.Resolve(u.tree.Real(u.dir), source)
	switch {
	case strings.Contains(source, ":") || !u.tree.IsDir(from):
		return member, new(Faultf(b.At, "the source of %s %q is no folder of this worktree", b.Type, b.Name).
			WithHint("copy it into the repository, point the stack at the copy, delete this unit, and import again"))
	case !fs.ValidPath(member.Dir):
		return Member{Dir: path.Join(u.dir, StackFolder, b.Name)}, new(Faultf(b.At, "the path of %s %q leaves the worktree", b.Type, b.Name))
	case len(b.Blocks) > 0:
		return member, new(Faultf(b.Blocks[0].At, "nyl does not know the block %s in a stack", b.Blocks[0].Type))
	case b.Type == "stack" && slices.Contains(above, from), len(u.tree.copies) > maxStackUnits:
		return member, new(Faultf(b.At, "the stack contains itself, or has too many units"))
	}
	if u.tree.copies == nil {
		u.tree.copies = map[string]generatedFolder{}
	}
	member.Source = from
	u.tree.copies[member.Dir] = generatedFolder{from, b.Settings["values"].Value}
	return member, nil
}
