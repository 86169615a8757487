package driver

import "nyl/internal/secret"

// Forecaster is a Driver whose plans start no program, so that a preview needs neither a checkout nor a worker.
type Forecaster interface {
	// Forecast returns the plan that an execution would make, for a unit that has
	// been inspected and has this process's PATH. It declines where it is not
	// sure, also of a fault: the execution then says what is wrong.
	Forecast(Request, *secret.Masker) (plan Plan, ok bool)
}
