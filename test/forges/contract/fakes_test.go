package contract

import (
	"testing"

	"nyl/internal/forge"
	"nyl/internal/testenv"
	"nyl/test/forges"
)

// The real Gitea takes the same test in test/integration.
func TestFakes(t *testing.T) {
	for _, kind := range []forge.Kind{forge.GitHub, forge.GitLab} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := forges.Start(t, kind)
			t.Run("contract", func(t *testing.T) {
				testenv.Slow(t)
				Run(t, server)
			})
			t.Run("bots", func(t *testing.T) { bots(newStage(t, server)) })
		})
	}
}

// bots is not in the contract, since Gitea's API marks no user as a bot.
func bots(s *stage) {
	const app = "deploy[bot]"
	s.people.SetRight(app, forges.Write)
	self := s.user(app)
	s.same("an App's token", []any{self.Login, self.Bot}, "[deploy[bot] true]")

	n, _ := s.propose("change")
	s.people.Review(app, n, forge.Approved)
	s.people.Comment(app, n, "text")
	s.same("its review is a bot's", s.verdicts(n)[app].Author.Bot, "true")
	comments, err := s.forge.Comments(s.Context(), n)
	s.must(err)
	s.same("its comment is a bot's", comments[0].Author.Bot, "true")
}
