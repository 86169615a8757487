package digest

import (
	"fmt"
	"strconv"
	"strings"

	"nyl/internal/lazy"
)

// maxExponent bounds how far a short text can expand. It is far beyond what
// the tools' own numbers reach.
const maxExponent = 4096

var decimal = lazy.Regexp(`^([-+]?)([0-9]*)(?:\.([0-9]*))?(?:[eE]([-+]?[0-9]+))?$`)

// Number reads decimal text of any precision. It is kept in one plain form, so
// that 1.0 equals 1 and 1e3 equals 1000.
func Number(text string) (Value, error) {
	parts := decimal().FindStringSubmatch(text)
	if parts == nil || parts[2]+parts[3] == "" {
		return Value{}, fmt.Errorf("%q is not a decimal number", text)
	}
	exponent := 0
	if parts[4] != "" {
		var err error
		if exponent, err = strconv.Atoi(parts[4]); err != nil || exponent > maxExponent || exponent < -maxExponent {
			return Value{}, fmt.Errorf("the exponent of %q is beyond ±%d", text, maxExponent)
		}
	}
	plain := placePoint(parts[2]+parts[3], len(parts[2])+exponent)
	if parts[1] == "-" && plain != "0" {
		plain = "-" + plain
	}
	return Value{kind: TypeNumber, text: plain}, nil
}

// placePoint writes digits with the decimal point after the first point of them.
func placePoint(digits string, point int) string {
	if point < 0 {
		digits, point = strings.Repeat("0", -point)+digits, 0
	}
	if point > len(digits) {
		digits += strings.Repeat("0", point-len(digits))
	}
	whole := strings.TrimLeft(digits[:point], "0")
	if whole == "" {
		whole = "0"
	}
	if fraction := strings.TrimRight(digits[point:], "0"); fraction != "" {
		return whole + "." + fraction
	}
	return whole
}

// IsInteger reports whether the value is a number with no fraction.
func (v Value) IsInteger() bool { return v.kind == TypeNumber && !strings.Contains(v.text, ".") }
