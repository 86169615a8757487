//go:build race

package secret

// A worker is nyl too, so in a build with the race detector it needs the
// detector's settings, which say where a report goes.
func init() { alwaysAdmitted = append(alwaysAdmitted, "GORACE") }
