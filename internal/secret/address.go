package secret

import "nyl/internal/lazy"

var instanceKey = lazy.Regexp(`\[(?:\d+|"(?:[^"\\]|\\.)*")\]`)

// MaskAddress applies mask to the instance keys of a resource's address. The
// names come from the code and policies match them, so they stay as they are.
func MaskAddress(address string, mask func(key string) string) string {
	return instanceKey().ReplaceAllStringFunc(address, mask)
}
