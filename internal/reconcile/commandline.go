package reconcile

import (
	"slices"

	"nyl/internal/approval"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/secret"
	"nyl/internal/unit"
)

// commandLine is a command to show to the user, ready to paste into a shell.
type commandLine []string

const reasonToFillIn = "what you checked"

func (c commandLine) String() string { return secret.ShellWords(c...) }

func (c commandLine) with(words ...string) commandLine { return slices.Concat(c, words) }

func (c commandLine) flag(name string, set bool) commandLine {
	if !set {
		return c
	}
	return c.with(name)
}

func (c commandLine) option(name, value string) commandLine {
	if value == "" {
		return c
	}
	return c.with(name, value)
}

func (c commandLine) unit(name unit.Name) commandLine { return c.with("-u", string(name)) }

// command starts a command line that works on this project and environment.
func (e *environment) command(words ...string) commandLine { return e.commandIn(e.name, words...) }

func (p *project) commandIn(name unit.EnvironmentName, words ...string) commandLine {
	line := commandLine{"nyl"}.option("-C", p.options.Dir).with(words...)
	if declared := p.manifests.EnvironmentNames(); len(declared) != 1 || declared[0] != name {
		line = line.with("-e", string(name))
	}
	return line
}

// commandOnSource is command, for the same tree.
func (e *environment) commandOnSource(verb string, dirty bool) commandLine {
	return e.command(verb).option("--source", e.options.Source).flag("--worktree", e.options.Worktree || dirty)
}

func (c commandLine) selecting(s Selection) commandLine {
	for _, name := range s.Units {
		c = c.unit(name)
	}
	return c.option("-l", s.Selector).flag("--with-dependencies", s.WithDependencies).flag("--with-dependents", s.WithDependents)
}

func (e *environment) recoverCommand(name unit.Name) string {
	return e.command("recover").unit(name).with("--retry", "--reason", reasonToFillIn).String()
}

// nextFor returns the command that gets a unit going, as it stands.
func (e *environment) nextFor(name unit.Name, d lifecycle.Decision) string {
	reconcile := e.command("reconcile").unit(name)
	switch {
	case d.Remedy == lifecycle.RemedyRecover:
		return e.recoverCommand(name)
	case d.Remedy == lifecycle.RemedyResume && lifecycle.AwaitsPush(e.ledger.get(name)):
		return e.pushCommand(e.ledger.get(name))
	case d.Remedy == lifecycle.RemedyResume:
		return e.command("resume").unit(name).String()
	case d.Remedy == lifecycle.RemedyRefresh:
		return reconcile.with("--refresh").String()
	case d.Action == lifecycle.ActionTeardown:
		return reconcile.with("--allow-teardown").String()
	case d.State == lifecycle.StateUncertain && e.ledger.get(name).Attempt.Operation == driver.OperationDestroy:
		return e.command("teardown").unit(name).String()
	case d.State == lifecycle.StateRetained:
		return e.command("state", "forget").unit(name).String()
	case d.State == lifecycle.StateRunning:
		return e.command("status").unit(name).String()
	case d.State == lifecycle.StateCurrent, d.State == lifecycle.StateRemoved:
		return ""
	case d.Action == lifecycle.ActionNone:
		return e.producersCommand(name)
	default:
		return reconcile.String()
	}
}

// producersCommand runs what a unit waits for. A producer in another environment needs a run there.
func (e *environment) producersCommand(name unit.Name) string {
	owner := lifecycle.Owner{Environment: e.name, Unit: name}
	if u := e.declared.Units[name]; u != nil {
		for _, reference := range u.Spec.References {
			producer := lifecycle.Owner{Environment: reference.Environment, Unit: reference.Unit}
			if offer, foreign := e.foreign[producer]; foreign && offer.Supply != lifecycle.SupplyReady {
				owner = producer
			}
		}
	}
	return e.commandIn(owner.Environment, "reconcile").unit(owner.Unit).with("--with-dependencies").String()
}

// withGuardHints gives the state guard's findings their remedies, which depend on the unit.
func (r *run) withGuardHints(findings finding.List, name unit.Name, sent receipt.Sent) finding.List {
	accept := r.recoverCommand(name)
	if r.preview {
		accept = "(once reconcile, verify or teardown has recorded this finding)\n" + accept
	}
	record := r.ledger.get(name) // a unit is guarded only if it has one
	findings = slices.Clone(findings)
	for i, f := range findings {
		f.Message = r.inStateDir(f.Message)
		switch {
		case f.Code == approval.CodeStateMissing && record.Sent != nil && record.Sent.Scope != sent.Scope:
			findings[i] = f.WithHint("the backend changed from %s; to move the state, run:\n%s\n%s\n%s\n%s", r.realScope(record.Sent.Scope),
				r.command("hold").unit(name).with("--reason", "move the state"),
				r.command("exec").unit(name).with("--reason", "move the state", "--source", "HEAD", "--", "init", "-migrate-state", "-force-copy"),
				r.command("resume").unit(name),
				"with named workspaces, exec state pull and then state push in place of init, which would copy all of them or none")
		case f.Code == approval.CodeStateMissing:
			findings[i] = f.WithHint("restore the state and run again; or, if the resources are gone too, accept the empty state:\n%s", accept)
		case f.Code == approval.CodeStateReplaced:
			findings[i] = f.WithHint("restore the recorded state and run again; or accept this one, and then review its plan:\n%s", accept)
		}
	}
	return findings
}

func (p *project) moveCommand(from, to lifecycle.Owner) commandLine {
	move := p.commandIn(from.Environment, "state", "mv", string(from.Unit), string(to.Unit))
	if from.Environment != to.Environment {
		move = move.with("--to-environment", string(to.Environment))
	}
	return move
}
