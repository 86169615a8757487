package receipt

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/git"
	"nyl/internal/unit"
)

// check finds what would make a record unsafe to act on. The engine relies on
// all that it demands.
func (r *Record) check(format git.Format) error {
	switch {
	case unit.CheckName("unit", string(r.Name)) != nil:
		return fmt.Errorf("%q is not a unit's name", r.Name)
	case r.UID == "":
		return errors.New("uid is missing")
	case r.Kind == "":
		return errors.New("kind is missing")
	case r.Receipt != nil && r.Receipt.Key == "":
		return errors.New("receipt.key is missing")
	case r.Attempt != nil && !plainName(string(r.Attempt.ID)):
		return errors.New("attempt.id is missing or malformed")
	case r.Rescue != nil && !plainName(string(r.Rescue.Attempt)):
		return errors.New("rescue.attempt is missing or malformed")
	case r.Sent == nil && (r.Receipt != nil || r.Attempt != nil):
		return errors.New("sent is missing, though the unit has a receipt or an attempt")
	}
	if slices.ContainsFunc(r.Governing.Credentials, func(c unit.Credentials) bool { return len(c.Command) == 0 }) {
		return errors.New("a command of governing.credentials is missing")
	}
	return cmp.Or(checkCommands("governing.checks", r.Governing.Checks), r.Sent.check(format))
}

func (s *Sent) check(format git.Format) error {
	switch {
	case s == nil:
		return nil
	case !format.IsID(string(s.Source.Tree)), s.Source.Remote != "" && !format.IsID(string(s.Source.Remote)):
		return errors.New("sent.source does not name a tree")
	case !filepath.IsLocal(cmp.Or(s.Source.Folder, ".")):
		return errors.New("sent.source.folder lies outside the tree")
	}
	if h := s.Spec.Hooks; slices.ContainsFunc(slices.Concat(h.BeforePlan, h.BeforeApply, h.AfterApply, h.OnFailure), func(args []string) bool { return len(args) == 0 }) {
		return errors.New("a hook of sent.spec.hooks is empty")
	}
	for _, name := range s.Spec.StateDirEnv {
		if _, ok := s.Spec.EnvValues[name]; !ok {
			return fmt.Errorf("sent.spec.stateDirEnv names %q, which envValues lacks", name)
		}
	}
	return nil
}

func checkCommands(field string, checks []unit.Check) error {
	for i, check := range checks {
		if len(check.Command) == 0 {
			return fmt.Errorf("%s[%d].command is missing", field, i)
		}
	}
	return nil
}

// plainName reports whether a text can name a folder inside another.
func plainName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}
