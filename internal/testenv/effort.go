package testenv

import "os"

// It is read before a test can hide the user's settings.
var thorough = os.Getenv("NYL_TEST_THOROUGH") != ""

// ByEffort returns quick, or full when NYL_TEST_THOROUGH is set, as it is in CI.
func ByEffort[T any](quick, full T) T {
	if thorough {
		return full
	}
	return quick
}
