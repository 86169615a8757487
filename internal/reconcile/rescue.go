package reconcile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// rescuedFile is where this clone keeps a rescued state. nyl never deletes one.
func (e *environment) rescuedFile(id receipt.AttemptID) string {
	return filepath.Join(e.durable("rescued"), string(e.name), string(id)+".tfstate")
}

// putWithRescue adds a record to a change. With a rescued state, it first keeps
// that safe, and the record holds the unit.
func (e *environment) putWithRescue(change *receipt.Change, r *receipt.Record, id receipt.AttemptID, rescued string) error {
	if rescued == "" {
		change.Put = append(change.Put, r)
		return nil
	}
	state, err := e.keepRescued(id, rescued)
	if err != nil {
		return err
	}
	rescue := receipt.Rescue{Attempt: id, At: e.now(), Sealed: len(e.config.RescueRecipients) > 0}
	if rescue.Sealed {
		sealed, err := receipt.Seal(state, e.config.RescueRecipients)
		if err != nil {
			return err
		}
		change.Rescued = map[unit.Name][]byte{r.Name: sealed}
	}
	change.Subject += ", state rescued, unit held"
	change.Put = append(change.Put, lifecycle.Rescue(r, rescue))
	return nil
}

// keepRescued links a rescued state out of its attempt's folder, which stays
// whole until the rescue is recorded.
func (e *environment) keepRescued(id receipt.AttemptID, rescued string) ([]byte, error) {
	kept := e.rescuedFile(id)
	err := os.MkdirAll(filepath.Dir(kept), privateFolder)
	if err == nil {
		err = os.Link(rescued, kept)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, finding.Errorf(CodeStateRescued, "a backend refused a native state, and its copy can't be filed: %v", err).
			WithHint("it is the only record of real resources; keep %s safe", rescued)
	}
	return os.ReadFile(kept)
}

// recordRescue holds a unit for a state that was rescued outside its open attempt.
func (e *environment) recordRescue(ctx context.Context, name unit.Name, id receipt.AttemptID, rescued string) error {
	change := receipt.Change{Subject: string(name) + ": the backend refused a state"}
	r := e.ledger.get(name)
	var err error
	switch {
	case r == nil:
		if _, err = e.keepRescued(id, rescued); err == nil {
			e.warn(finding.Warnf(CodeStateRescued, "a native state of %s, which is no longer recorded, was rescued to %s", name, e.rescuedFile(id)))
		}
	case r.Rescue == nil || r.Rescue.Attempt != id:
		if err = e.putWithRescue(&change, r, id, rescued); err == nil {
			err = e.ledger.commit(ctx, change)
		}
	}
	if err == nil {
		e.discardAttempt(name, id)
	}
	return err
}

// pushArguments is the tools' command that puts a state file into its backend.
var pushArguments = []string{"state", "push"}

// rescuePlan says where a unit's rescued state is, and gives the commands that push it back.
func (e *environment) rescuePlan(r *receipt.Record) (where string, commands []string) {
	file := e.rescuedFile(r.Rescue.Attempt)
	_, err := os.Stat(file)
	switch {
	case err == nil:
		where = "at " + file
	case r.Rescue.Sealed:
		// Outside the worktree, so that no commit picks it up.
		file, where = filepath.Join(e.repo.CommonDir, string(r.Name)+".rescued.tfstate"), "in nyl's state, encrypted"
		commands = append(commands, fmt.Sprintf("%s > %s", e.command("state", "rescue").unit(r.Name).with("--identity", "KEY_FILE"), commandLine{file}))
	default:
		file = filepath.Base(file)
		where = fmt.Sprintf("only on the machine that ran it, as %s under nyl/rescued in the Git folder", file)
	}
	const reason = "push the rescued state"
	if r.Hold == nil {
		commands = append(commands, e.command("hold").unit(r.Name).with("--reason", reason).String())
	}
	return where, append(commands, e.command("exec").unit(r.Name).with("--reason", reason, "--").with(pushArguments...).with(file).String())
}

func (e *environment) pushCommand(r *receipt.Record) string {
	_, commands := e.rescuePlan(r)
	return strings.Join(commands, " && ")
}

// rescuedFinding says where a unit's rescued state is, and how to push it back.
func (e *environment) rescuedFinding(r *receipt.Record) finding.Finding {
	where, commands := e.rescuePlan(r)
	resume := e.command("resume").unit(r.Name)
	return finding.Errorf(CodeStateRescued, "the backend refused the state of %s; its copy, the only record of real resources, is %s", r.Name, where).
		WithHint("to go on without it, give nyl resume a --reason. Otherwise mend the backend, then run:\n%s\n%s", strings.Join(commands, "\n"), resume)
}

// unpushedRescue says, for a plan's review, which rescued state the plan knows nothing of.
func (e *environment) unpushedRescue(r *receipt.Record) string {
	if !lifecycle.AwaitsPush(r) {
		return ""
	}
	where, _ := e.rescuePlan(r)
	return "its backend refused a state, so resources may exist that the plan does not know; that state was never pushed, and is " + where
}

// RescuedState decrypts the rescued state that is stored with a unit's record.
func (e *Engine) RescuedState(ctx context.Context, o Options, name unit.Name, identityFile string) (state []byte, report *Report) {
	report = e.inEnvironment(ctx, "state rescue", o, func(env *environment) error {
		if err := env.requireKnown(name); err != nil {
			return err
		}
		r := env.ledger.get(name)
		if r == nil || r.Rescue == nil {
			return finding.Errorf(CodeUnitState, "no state of %s was rescued", name).WithHint("see where it stands with: %s", env.command("status").unit(name))
		}
		if !r.Rescue.Sealed {
			return env.rescuedFinding(r)
		}
		identity, err := os.ReadFile(identityFile)
		if err != nil {
			return usagef("the identity file can't be read: %v", err).WithHint("give the age key of one of rescue.age_recipients")
		}
		sealed, err := env.store.Rescued(ctx, env.name, name)
		if err == nil {
			state, err = receipt.Unseal(sealed, identity)
		}
		return err
	})
	return state, report
}
