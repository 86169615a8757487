package driver_test

import (
	"strings"
	"testing"

	"nyl/internal/driver"
)

func TestCheckoutHint(t *testing.T) {
	request := driver.Request{Folders: driver.Folders{Worktree: "/run/tree", Source: "/run/tree"}}
	for output, want := range map[string]string{
		"parameter: no file exists at\n\"./out/app.zip\"; this function":      "./out/app.zip",
		"open /run/tree/app/app.zip: no such\nfile or directory":              "/app/app.zip",
		"error archiving directory: could not archive missing directory: src": "src",
		"ls: cannot access 'dist': No such file or directory":                 "dist",
		"[Errno 2] No such file or directory: 'out.json'":                     "out.json",
		"/bin/sh: 1: ./bin/built: not found":                                  "./bin/built",
		"/bin/sh: 1: jq: not found":                                           "",
		"open /etc/ca.pem: no such file or directory":                         "",
		`no file exists at "~/.ssh/id.pub";`:                                  "",
		"access denied":                                                       "",
	} {
		if file, _, _ := strings.Cut(request.CheckoutHint(output), " is not in the checkout"); file != want {
			t.Errorf("%q: got %q, want %q", output, file, want)
		}
	}
}
