package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"nyl/internal/lazy"
)

// Digest is "sha256:" and 64 hexadecimal digits.
type Digest string

// Key is an execution key: the digest of everything that a unit declares as input.
type Key Digest

const prefix = "sha256:"

var digestSyntax = lazy.Regexp(`^` + prefix + `[0-9a-f]{64}$`)

// Of returns the digest of a value's canonical JSON.
func Of(v Value) Digest { return OfBytes(v.AppendJSON(make([]byte, 0, 512))) }

// OfBytes returns the digest of data.
func OfBytes(data []byte) Digest {
	sum := sha256.Sum256(data)
	return Digest(prefix + hex.EncodeToString(sum[:]))
}

// ParseDigest checks a digest that a user gave.
func ParseDigest(text string) (Digest, error) {
	if !digestSyntax().MatchString(text) {
		return "", fmt.Errorf("%q is not a digest: expected %s and 64 hexadecimal digits", text, prefix)
	}
	return Digest(text), nil
}

// Hex returns the digits alone.
func (d Digest) Hex() string { return strings.TrimPrefix(string(d), prefix) }
