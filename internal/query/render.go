package query

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/job"
	"nyl/internal/project"
	"nyl/internal/report"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// CodeRender marks a folder that render can't write to. It warns of what render has left out.
const CodeRender finding.Code = "NYL-RENDER"

// RenderOptions is what render takes.
type RenderOptions struct {
	Options engine.Options
	Unit    unit.Name
	Out     string
}

// Render writes a unit's module into a new folder as its tool would see it, less every secret. It starts no program.
func Render(ctx context.Context, e *engine.Engine, o RenderOptions) *report.Report {
	return e.InEnvironment(ctx, "render", o.Options, func(env *engine.Environment) error {
		c := env.Command
		u, err := renderable(ctx, env, o.Unit)
		if err != nil {
			return err
		}
		// A variable whose producer has no value yet is left out, and named.
		bound, _ := job.Bind(ctx, env, u.Desired.Unit, env.Ledger.Get(o.Unit))
		for _, reference := range u.Desired.Unit.Spec.SensitiveReferences() {
			delete(bound, reference.At)
		}
		rendered, err := c.Project.Render(u, bound)
		if err != nil {
			return err
		}
		if err := writeNew(o.Out, rendered.Files); err != nil {
			return finding.Errorf(CodeRender, "can't render into %s: %v", o.Out, err).WithHint("give --out a folder that is new or empty")
		}
		if left := slices.Concat(rendered.LeftOut, leftOutOf(u)); len(left) > 0 {
			c.Report.Warn(finding.Warnf(CodeRender, "these are left out, because they may be secret or have no value yet: %s", words.Join(left)).
				WithHint("supply them yourself before you run the tool there"))
		}
		c.Report.Sayf("wrote %s; to use them, run:", words.Count(len(rendered.Files), "file"))
		c.Report.Sayf("%s", report.Command{"cd", filepath.Join(o.Out, rendered.Dir)})
		for _, command := range rendered.SetUp {
			c.Report.Sayf("%s", report.Command(command))
		}
		return nil
	})
}

func renderable(ctx context.Context, env *engine.Environment, name unit.Name) (*project.Unit, error) {
	if err := env.RequireKnown(name); err != nil {
		return nil, err
	}
	u, err := declaredUnit(ctx, env, name)
	if u == nil {
		return nil, finding.Errorf(engine.CodeUnitState, "%s is not declared and enabled", name).WithHint("give --source a commit in which it is")
	}
	if _, ok := u.Driver.(driver.Renderer); !ok {
		return nil, finding.Usagef("%s is a %s unit, which has no module to render", name, u.Desired.Unit.Kind).WithHint("name a Terraform or OpenTofu unit")
	}
	return u, err
}

// leftOutOf names what a run has beside the unit's files.
func leftOutOf(u *project.Unit) (left []string) {
	spec := u.Desired.Unit.Spec
	if len(spec.ExternalFiles)+len(spec.ExternalGlobs) > 0 {
		left = append(left, "the externalFiles")
	}
	if len(spec.EnvValues)+len(spec.EnvSecrets)+len(u.Desired.Unit.Governing.Credentials) > 0 {
		left = append(left, "the variables of env")
	}
	if len(spec.Hooks.BeforePlan) > 0 {
		left = append(left, "what the hooks build")
	}
	return left
}

// writeNew overwrites nothing, and writes nothing through a link that leaves the folder.
func writeNew(folder string, files map[string]driver.File) error {
	if held, _ := os.ReadDir(folder); len(held) > 0 {
		return errors.New("it is not empty")
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, file := range files {
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		if file.Mode&fs.ModeSymlink != 0 {
			err = root.Symlink(string(file.Content), name)
		} else {
			err = root.WriteFile(name, file.Content, 0o644|file.Mode&0o111)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
