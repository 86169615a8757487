//go:build kubernetes

// Package kubernetes tests the real binary on real pods. Run it with
// `make test-kubernetes`, or see scripts/cluster.sh.
package kubernetes

import (
	"testing"

	"nyl/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
