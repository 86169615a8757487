// Package e2e tests the real binary against real git, tofu and terraform.
// What a sequence of commands can show is a script under testdata: see
// TestScripts. What needs signals, servers or races is Go, on nyl/test/harness.
package e2e

import (
	"testing"

	"nyl/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
