// Package words puts names, counts and users' texts into messages.
package words

import (
	"fmt"
	"strings"
)

// Join lists names with commas between them.
func Join[S ~string](names []S) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return strings.Join(texts, ", ")
}

// OneLine keeps a user's text from adding lines of its own to a message.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Count returns a number with its noun, such as "1 unit" or "2 units".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
