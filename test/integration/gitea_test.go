//go:build integration

package integration

import (
	"testing"

	"nyl/internal/forge"
	"nyl/internal/forge/client"
	"nyl/test/forges"
	"nyl/test/forges/contract"
)

func TestGiteaKeepsTheContract(t *testing.T) {
	t.Parallel()
	server := forges.Start(t, forge.Gitea)
	contract.Run(t, server)

	// Gitea's own way around a fork must not get a reader's code planned.
	t.Run("a pull request without a branch is a fork's", func(t *testing.T) {
		t.Parallel()
		people := server.NewRepository(t)
		clone := people.Clone(forges.Author)
		clone.Commit("Start")
		people.Push(clone, "main")
		clone = people.Clone(forges.Reader)
		clone.Commit("Change")
		clone.Git("push", "--quiet", "origin", "HEAD:refs/for/main/topic")

		gitea, err := client.Open(forge.Job{Settings: people.Settings(), Token: forge.Token(people.Token(forges.Bot))})
		if err != nil {
			t.Fatal(err)
		}
		if pr, err := gitea.PullRequest(t.Context(), 1); err != nil || !pr.Fork {
			t.Errorf("got %+v, %v", pr, err)
		}
	})
}
