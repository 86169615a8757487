package driver

import (
	"path/filepath"
	"strings"

	"nyl/internal/lazy"
)

var (
	noRepository = lazy.Regexp(`(?i)not a git repository`)
	// missingFile captures a path, as the tools, Go programs and shells name one that is not there.
	missingFile = lazy.Regexp(`(?i)no file exists at "?([^\s";]+)|missing (?:file|directory): (\S+)|` +
		`([^\s'"‘’]+)['"’]?: no such file|no such file or directory: '([^']+)|(\S*/\S+): not found`)
)

// CheckoutHint explains a failure that comes from how a checkout differs from
// the user's own folder. It is empty if the program's output shows no such cause.
func (r Request) CheckoutHint(output string) string {
	output = strings.Join(strings.Fields(output), " ") // the tools wrap their diagnostics
	if noRepository().MatchString(output) {
		return "a unit runs in a checkout that has no .git, and Git is kept from finding a repository above it, which would be another one; " +
			"pass what Git would tell as a variable or a value"
	}
	for _, match := range missingFile().FindAllStringSubmatch(output, -1) {
		if file, ok := r.Folders.inCheckout(strings.Join(match[1:], "")); ok {
			return file + " is not in the checkout. If an earlier apply built it, it is gone, because every run starts from a fresh checkout; " +
				"commit it, or build it before the run and list it under externalFiles" + r.withNewSource()
		}
	}
	return ""
}

// withNewSource reminds that a teardown works on the recorded commit unless it is given another.
func (r Request) withNewSource() string {
	if r.Operation != OperationDestroy {
		return ""
	}
	return ", then run `nyl teardown -u " + r.Unit + " -e " + r.Environment + " --source HEAD`"
}

// inCheckout returns a path as a hint shows it, if it is relative or lies in a checkout.
func (f Folders) inCheckout(path string) (string, bool) {
	for _, checkout := range []string{f.Source, f.Worktree} {
		if inside, ok := strings.CutPrefix(path, checkout+"/"); ok && checkout != "" {
			return "/" + inside, true
		}
	}
	return path, !filepath.IsAbs(path) && !strings.HasPrefix(path, "~")
}
