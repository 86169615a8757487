// Package tofu runs Terraform and OpenTofu units. It applies only the plan that
// it saved, tells the masker of each secret before text that may hold it is
// logged, and never lets a state that its backend refused go with the checkout.
//
// An execution hands settings to the tool through this process's environment,
// the one route that terraform-exec documents for them. So a process, normally
// a worker, has one execution open at a time.
package tofu

import (
	"nyl/internal/driver"
	"nyl/internal/tofu/config"
)

// Terraform returns the driver of the Terraform kind.
func Terraform() driver.Driver { return kind{config.Terraform} }

// OpenTofu returns the driver of the OpenTofu kind.
func OpenTofu() driver.Driver { return kind{config.OpenTofu} }

// kind adds to the static checks all that needs the tool.
type kind struct{ config.Tool }

var (
	_ driver.Prober   = kind{}
	_ driver.Fetcher  = kind{}
	_ driver.Locker   = kind{}
	_ driver.Preparer = (*execution)(nil)
)

func (k kind) isOpenTofu() bool { return k.Kind == config.OpenTofu.Kind }
