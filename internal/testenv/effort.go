package testenv

import (
	"flag"
	"hash/crc32"
	"os"
	"testing"
)

// It is read before a test can hide the user's settings.
var thorough = os.Getenv("NYL_TEST_THOROUGH") != ""

// ByEffort returns quick, or full when NYL_TEST_THOROUGH is set, as it is in CI.
func ByEffort[T any](quick, full T) T {
	if thorough {
		return full
	}
	return quick
}

// Slow leaves a test out of the quick run. It still runs when NYL_TEST_THOROUGH
// is set, and when it is asked for with -run.
func Slow(t testing.TB) {
	t.Helper()
	if !thorough && flag.Lookup("test.run").Value.String() == "" {
		t.Skip("slow: set NYL_TEST_THOROUGH=1, or name it with -run")
	}
}

// InTurn returns the one choice that falls to this test. It goes by the test's
// name, so that adding a test changes nothing for the others.
func InTurn[T any](t testing.TB, choices []T) T {
	return choices[int(crc32.ChecksumIEEE([]byte(t.Name())))%len(choices)]
}

// OneOrAll returns the choice of InTurn, or all of them when NYL_TEST_THOROUGH is set.
func OneOrAll[T any](t testing.TB, choices []T) []T {
	return ByEffort([]T{InTurn(t, choices)}, choices)
}
