package review

import (
	"slices"
	"strings"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/unit"
)

func TestOnlyWhatIsInPlainSightIsShown(t *testing.T) {
	t.Parallel()
	const deletion = "- delete  a.b\n"
	plan := Listing{Unit: unit.ID{Environment: "prod", Unit: "db"}, Digest: planned, Actions: []string{"- delete  a.b", `+ create  a.c["<x>"]`}}
	mark := Mark{Subject: Subject{TopicPlan, "main", "*"}, Version: "1", Part: 1, Parts: 1}
	body := mark.String() + "\n\n## Plan\n\n| a |\n|---|\n\n```diff\n" + plan.Heading() + "\n" + strings.Join(plan.Actions, "\n") + "\n```\n\n<details>"
	for name, c := range map[string]struct {
		old, edited string
		want        bool
	}{
		"as posted":              {"", "", true},
		"saved by a browser":     {"\n", "\r\n", true},
		"with a remark":          {"## Plan", "Looks fine.", true},
		"without an action":      {deletion, "", false},
		"with another action":    {"- delete ", "~ update ", false},
		"with one more":          {deletion, deletion + "+ create  a.d\n", false},
		"another digest":         {string(planned), string(another), false},
		"another environment":    {"prod/", "dev/", false},
		"in an HTML comment":     {"## Plan", "<!--", false},
		"in a fold":              {"## Plan", "Text <details>", false},
		"in a diagram":           {"## Plan", "````mermaid", false},
		"in a formula":           {"## Plan", "$$", false},
		"in a link's title":      {"\n\n```diff", "\n\n[a]: b '\n```diff", false},
		"hidden from half-way":   {deletion, " ```\n<!--\n" + deletion, false},
		"hidden after a lone CR": {"## Plan", "Text\r````mermaid", false},
		"without its mark":       {"<!-- nyl", "<!-- not", false},
		"as a preview":           {"nyl plan", "nyl preview", false},
	} {
		since := Shown([]Comment{{Body: strings.ReplaceAll(body, c.old, c.edited), Created: at(1), Updated: at(2)}}, plan)
		if since.Equal(at(2)) != c.want || since.IsZero() == c.want {
			t.Errorf("%s: shown since %v", name, since)
		}
	}

	first := Comment{Body: strings.Replace(body, deletion, "", 1), Updated: at(3)}
	second := Comment{Body: strings.Replace(body, plan.Actions[1]+"\n", "", 1), Updated: at(5)}
	report := Comment{Body: strings.Replace(body, "nyl plan", "nyl report", 1), Updated: at(9)}
	if since := Shown([]Comment{first, second, report}, plan); !since.Equal(at(5)) {
		t.Errorf("a plan in two parts, and again in a report, is shown since %v", since)
	}
	second.Body = strings.Replace(second.Body, "version=1", "version=2", 1)
	if since := Shown([]Comment{first, second}, plan); !since.IsZero() {
		t.Errorf("parts of two posts show a plan since %v", since)
	}
}

func TestACommentApprovesTheDigestsThatItStartsWith(t *testing.T) {
	t.Parallel()
	one, two := "nyl approve "+string(planned), "nyl approve "+string(another)
	for body, want := range map[string][]digest.Digest{
		one:                               {planned},
		" `" + one + "`\r\n\r\nThanks.":   {planned},
		one + "\r\n" + two:                {planned, another},
		one + " " + string(another):       {planned, another},
		one + "\nBut not this:\n" + two:   {planned},
		"> " + one:                        nil,
		"Should I answer this?\n\n" + one: nil,
		one + " if the backup is done":    nil,
		one[:len(one)-1]:                  nil,
		"nyl approve":                     nil,
	} {
		if got := ReadApproval(Comment{Body: body, Created: at(1), Updated: at(1)}); !slices.Equal(got, want) {
			t.Errorf("%q approves %v", body, got)
		}
	}
	if got := ReadApproval(Comment{Body: one, Created: at(1), Updated: at(2)}); got != nil {
		t.Errorf("an edited comment approves %v", got)
	}
}
