package local

import (
	"maps"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/runner"
	"nyl/internal/secret"
	"nyl/internal/worker"
)

// forecast answers the preview of a kind whose plan starts no program.
func (r *Runner) forecast(spec runner.Spec, job worker.Job) (runner.Session, bool) {
	d, _ := r.project.Drivers.For(job.Request.Kind)
	forecaster, ok := d.(driver.Forecaster)
	if !ok || !job.Request.Preview || len(job.Hooks.BeforePlan) > 0 || spec.Sent.Spec.EnvValues["PATH"] != "" || spec.Secrets["PATH"] != "" {
		return nil, false
	}
	masker := secret.NewMasker()
	masker.Add(job.Admitted.Sensitive...)
	masker.Add(slices.Collect(maps.Values(job.Request.Secrets))...)
	job.Request.Folders.Project = spec.Sent.Source.Folder
	plan, ok := forecaster.Forecast(job.Request, masker)
	plan.Text = masker.Mask(plan.Text)
	return forecastSession{plan}, ok
}

// forecastSession is a preview that is over as soon as it starts.
type forecastSession struct{ plan driver.Plan }

func (s forecastSession) Plan() (driver.Plan, []runner.CheckResult, *driver.Failure) {
	return s.plan, nil, nil
}
func (forecastSession) Job() *receipt.Job              { return nil }
func (forecastSession) Intend()                        {}
func (forecastSession) Close() (runner.Remains, error) { return runner.Remains{}, nil }

func (forecastSession) Ready() *driver.Failure  { return onlyAPreview() }
func (forecastSession) GiveUp() *driver.Failure { return onlyAPreview() }

func (forecastSession) ReadOutputs([]string) (driver.StoredOutputs, *driver.Failure) {
	return driver.StoredOutputs{}, onlyAPreview()
}

func (forecastSession) Apply() runner.Result {
	return runner.Result{End: lifecycle.End{Failure: onlyAPreview(), NotStarted: true}}
}

func onlyAPreview() *driver.Failure {
	return &driver.Failure{Findings: finding.List{finding.Errorf(finding.Internal, "this execution can only be planned")}}
}
