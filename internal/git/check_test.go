package git_test

import (
	"strings"
	"testing"

	"nyl/internal/git"
)

func TestCheckURLAdmitsPlainAddressesAlone(t *testing.T) {
	for url, valid := range map[string]bool{
		"origin": true, "../a b": true, "git@example.com:a.git": true, "ssh://git@example.com/a": true, "https://example.com/a@b": true,
		"": false, "--option": false, "ext::program": false, "fd::3": false,
		"https://token@example.com": false, "ssh://me:token@example.com": false, "https://example.com/a?key=token": false,
	} {
		if err := git.CheckURL(url); (err == nil) != valid || err != nil && strings.Contains(err.Error(), "token") {
			t.Errorf("%q: %v", url, err)
		}
	}
}

func TestCheckRevisionAdmitsOneCommitAlone(t *testing.T) {
	for revision, valid := range map[string]bool{"main": true, "HEAD~1": true, "": false, "--all": false, "a:b": false, "a..b": false, "a\n": false} {
		if err := git.CheckRevision(revision); (err == nil) != valid {
			t.Errorf("%q: %v", revision, err)
		}
	}
}
