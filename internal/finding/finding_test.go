package finding

import (
	"errors"
	"fmt"
	"slices"
	"testing"
)

func TestText(t *testing.T) {
	f := Errorf("NYL-X", "%d%% wrong", 5).WithHint("mend it").At(Position{File: "a.yaml", Line: 3})
	if got := fmt.Sprint(f); got != "a.yaml:3: 5% wrong [NYL-X]\nhint: mend it" {
		t.Errorf("got %q", got)
	}
}

func TestFromSeesThroughWrapping(t *testing.T) {
	fault, warning := Errorf("NYL-X", "fault"), Warnf("NYL-Y", "warning")
	for _, c := range []struct {
		err  error
		want List
	}{
		{nil, nil},
		{List{warning}.Err(), nil},
		{fmt.Errorf("loading: %w", fault), List{fault}},
		{fmt.Errorf("loading: %w", List{warning, fault}.Err()), List{warning, fault}},
		{errors.New("plain"), List{Errorf(Internal, "plain")}},
	} {
		if got := From(c.err, Internal); !slices.Equal(got, c.want) {
			t.Errorf("From(%v) = %v, want %v", c.err, got, c.want)
		}
	}
}

func TestSuggest(t *testing.T) {
	known := []string{"network", "db2", "db1"}
	for unknown, want := range map[string]string{
		"Networq":    `did you mean "network"?`,
		"db":         `did you mean "db1"?`,
		"monitoring": "use one of: network, db2, db1",
	} {
		if got := Suggest(unknown, known); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", unknown, got, want)
		}
	}
}
