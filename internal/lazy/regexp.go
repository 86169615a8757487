// Package lazy keeps work out of nyl's start, which every command and worker pays for.
package lazy

import (
	"regexp"
	"sync"
)

// Pattern returns a regular expression, which it compiles at the first call.
type Pattern func() *regexp.Regexp

var declared []Pattern

// Regexp declares a pattern. It is for package variables only.
func Regexp(expression string) Pattern {
	p := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	declared = append(declared, p)
	return p
}

// Patterns returns all of the program's patterns, so that a test can compile those that no other test reaches.
func Patterns() []Pattern { return declared }
