package scaffold

import "testing"

func TestTheNextCommandCanBePasted(t *testing.T) {
	for dir, want := range map[string]string{"": "nyl plan", "infra": "nyl -C infra plan", "it's $x": `nyl -C 'it'\''s $x' plan`} {
		if got := nextCommand(dir, nil); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
