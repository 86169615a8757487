package exact

import (
	"fmt"
	"math/big"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/lazy"
)

// numberSyntax is YAML 1.2's, less numbers with a leading zero: those are
// account ids and file modes, whose zeros matter.
var numberSyntax = lazy.Regexp(
	`^(?:[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|0x[0-9a-fA-F]+|0o[0-7]+)$`)

var notFinite = lazy.Regexp(`^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$`)

// maxRadixDigits bounds the one conversion that is slower than linear.
const maxRadixDigits = 4096

// plainType returns the type of an unquoted YAML scalar.
func plainType(text string) (digest.Type, error) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return digest.TypeNull, nil
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return digest.TypeBool, nil
	}
	switch {
	case !strings.ContainsAny(text[:1], "0123456789+-."):
		return digest.TypeString, nil
	case notFinite().MatchString(text):
		return digest.TypeString, fmt.Errorf("%s is not a finite number", text)
	case !numberSyntax().MatchString(text):
		return digest.TypeString, nil
	}
	if _, err := number(text); err != nil {
		return digest.TypeString, err
	}
	return digest.TypeNumber, nil
}

// number reads a number as YAML or TOML spell it.
func number(text string) (digest.Value, error) {
	text = strings.ReplaceAll(text, "_", "")
	if len(text) > 2 && text[0] == '0' && strings.ContainsAny(text[1:2], "xob") {
		if len(text) > maxRadixDigits {
			return digest.Value{}, fmt.Errorf("a number in base 2, 8 or 16 may have %d digits at most", maxRadixDigits)
		}
		if integer, ok := new(big.Int).SetString(text, 0); ok {
			text = integer.String()
		}
	}
	return digest.Number(text)
}
