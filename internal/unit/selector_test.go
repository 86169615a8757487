package unit

import "testing"

func TestSelector(t *testing.T) {
	for text, want := range map[string]string{
		"": "true", "a=b, c!=d,e,!f": "true", "a==b": "true", "a=c": "false", "a!=b": "false", "!e": "false", "f": "false",
		"=b": "error", "a,,e": "error", "!a=b": "error",
	} {
		if selector, err := ParseSelector(text); err != nil {
			same(t, "error", want)
		} else {
			same(t, selector.Matches(map[string]string{"a": "b", "e": ""}), want)
		}
	}
}
