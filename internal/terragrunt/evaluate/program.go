package evaluate

import (
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// accountCommand returns the program that answers a function about the AWS account, or nil.
func accountCommand(name string) []string {
	identity := []string{"aws", "sts", "get-caller-identity", "--output", "text", "--query"}
	switch name {
	case "get_aws_account_id":
		return append(identity, "Account")
	case "get_aws_caller_identity_arn":
		return append(identity, "Arn")
	case "get_aws_caller_identity_user_id":
		return append(identity, "UserId")
	case "get_aws_account_alias":
		return []string{"aws", "iam", "list-account-aliases", "--output", "text", "--query", "AccountAliases[0] || ''"}
	}
	return nil
}

func (b builtin) runCommand() cty.Value {
	tree := b.file.unit.tree
	program, quiet := &Printed{Dir: tree.Real(b.file.config.dir)}, false
	for i := range b.args {
		if word := b.text(i); program.Command != nil || !strings.HasPrefix(word, "--terragrunt-") {
			program.Command = append(program.Command, word)
		} else if word == "--terragrunt-quiet" {
			quiet = true
		}
	}
	switch {
	case program.Command == nil:
		b.fail(b.node, "run_cmd names no program")
	case slices.Equal(program.Command, []string{"git", "rev-parse", "--show-toplevel"}):
		return cty.StringVal(tree.Root)
	}
	return b.run(program, quiet)
}

// run fixes a program's result, unless that may be a secret. Terragrunt's quiet option is meant for one.
func (b builtin) run(program *Printed, quiet bool) cty.Value {
	u, at := b.file.unit, b.at(b.node)
	if u.host.Run == nil {
		return wrap(&Unknown{Reason: Faultf(at, "%s needs a program to be run", b.node.Name).
			WithHint("delete this unit and those that need it, and import again with --allow-run-cmd")})
	}
	printed, err := u.host.Run(path.Join(u.tree.Root, program.Dir), program.Command)
	if err != nil {
		return b.unknown(b.node, "the program of %s failed: %v", b.node.Name, err)
	}
	text := strings.TrimSuffix(printed, "\n")
	isAccount := len(text) == len("123456789012") && strings.Trim(text, "0123456789") == ""
	isPath := strings.HasPrefix(text+"/", u.tree.Root+"/")
	if b.node.Name == "run_cmd" && text != "" && !isAccount && !isPath && (quiet || mayBeSecret(text)) {
		return wrap(program)
	}
	u.note(at, "the result of %s is fixed at what it was during the import", b.node.Name)
	u.programs[text] = program
	return cty.StringVal(text)
}

// ProgramWith returns the program that has printed a text, or nil.
func (u *Unit) ProgramWith(text string) *Printed { return u.programs[text] }
