//go:build integration

// Package integration tests the real binary against real servers, which each
// test starts on loopback. Run it with `make test-integration`.
package integration

import (
	"testing"

	"nyl/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
