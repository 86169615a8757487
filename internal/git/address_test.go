package git

import "testing"

func TestAnAddressNamesItsRepositoryOverAnyTransport(t *testing.T) {
	t.Parallel()
	for _, url := range []string{
		"https://example.com/acme/infra", "https://example.com/Acme/infra.git/", "git@example.com:acme/infra.git", "ssh://example.com:2222/acme/infra.git",
	} {
		if got := RepositoryAt(url); got != "example.com/acme/infra" {
			t.Errorf("%s gave %s", url, got)
		}
	}
}
