package secret

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"unicode/utf16"

	"nyl/internal/digest"
)

func TestEscapedSpellings(t *testing.T) {
	m := knowing(`k/7+x$ä!`, "it's 😀 time", "postgres://whole-url", "ring\x7f\u0085ring")
	for text, want := range map[string]string{
		`k/7%2Bx%24%C3%A4%21`:           "***", // Python's quote
		`k%2F7%2Bx%24%C3%A4!`:           "***", // jq's @uri
		`k%252f7%252bx%2524%25c3%25a4!`: "***",
		`$'k/7+x$\303\244!'`:            `$'***'`,
		`"$'k/7+x$\\303\\244!'"`:        `"$'***'"`,
		`'k/7+x$'$'\303\244''!'`:        `'***'`,
		`k/7+x\$ä\!`:                    "***",
		`k\/7+x$\u00E4!`:                "***",
		`k/7+x$\xe4!`:                   "***",
		"k/7+x$\xc3\\244!":              "***",
		"k/7%2Bx%24%C\n3%a4!":           "***\n***",
		`'it'"'"'s \U0001f600 time'`:    `'***'`,
		`it%27s+\ud83d\uDE00+time`:      "***",
		`ring\177\302\205ring`:          "***",
		`k/7+x$\303\245! 100% \d`:       `k/7+x$\303\245! 100% \d`,
		`engine = 'postgres'`:           `engine = 'postgres'`,
	} {
		if got := m.Mask(text); got != want {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
		if got := strings.Join(streamed(m, text, 1), "\n"); got != want {
			t.Errorf("streaming %q gave %q, want %q", text, got, want)
		}
	}
}

func TestWhatBashPrintsIsMasked(t *testing.T) {
	const value = "k/7+x$ä! it's\t\\%41\x01 end"
	for _, locale := range []string{"C", "C.UTF-8"} {
		bash := exec.CommandContext(t.Context(), "bash", "-xc", `printf '%q\n' "$S" "${S%%?\\*}"`)
		bash.Env = []string{"LC_ALL=" + locale, "S=" + value}
		printed, err := bash.CombinedOutput()
		if err != nil {
			t.Fatal(err)
		}
		got := knowing(value, "k/7+x$ä! it's").Mask(string(printed))
		if strings.Count(got, Hidden) != 4 || strings.Contains(got, "7") || strings.Contains(got, "end") {
			t.Errorf("in %s, %s is masked to %s", locale, printed, got)
		}
	}
}

// escapeAtRandom spells each character, or each of its bytes, in a way of its own.
func escapeAtRandom(random *rand.Rand, value string) string {
	var out []byte
	pick := func(formats ...string) string { return formats[random.IntN(len(formats))] }
	for _, r := range value {
		switch random.IntN(8) {
		case 0:
			for _, half := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, pick(`\u%04x`, `\u%04X`), half)
			}
		case 1:
			out = fmt.Appendf(out, pick(`\U%08x`, `\u{%x}`, `\%c`, `%c`), r)
		default:
			for _, b := range []byte(string(r)) {
				if random.IntN(3) == 0 {
					out = append(out, b)
				} else {
					out = fmt.Appendf(out, pick(`%%%02x`, `%%%02X`, `%%25%02X`, `\%03o`, `\%o`, `\0%03o`, `\x%02x`, `\x%02X`), b)
				}
			}
		}
	}
	return string(out)
}

func TestASecretIsMaskedWhicheverOfItsBytesAreEscaped(t *testing.T) {
	// Many of these make the secret, or the text beside it, look like an escape.
	parts := strings.Split(`k,n,x,u,7,41,%,%41,\,\n,\101,',",$,+,/,!, ,ä,€,😀`, ",")
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 0))
		draw := func(n int) (text string) {
			for range n {
				text += parts[random.IntN(len(parts))]
			}
			return text
		}
		value := draw(random.IntN(3)) + "Q" + draw(4+random.IntN(12)) + "mid" + draw(1) + "ZZ"
		m := knowing(value)
		text := "<" + draw(random.IntN(3)) + escapeAtRandom(random, value) + ">"
		masked := m.Mask(text)
		before, found := strings.CutSuffix(masked, Hidden+">")
		if !found || strings.Contains(before, "Q") || strings.Contains(before, Hidden) {
			t.Fatalf("seed %d: %q in %q is masked to %q", seed, value, text, masked)
		}
		if got := streamed(m, text, 1+random.IntN(9)); len(got) != 1 || got[0] != masked {
			t.Fatalf("seed %d: streaming %q gave %q", seed, text, got)
		}
		if !m.Holds(digest.String(Printable(text))) {
			t.Fatalf("seed %d: %q passes for a plain value", seed, text)
		}
		if other := escapeAtRandom(random, strings.Replace(value, "mid", "mad", 1)); m.Holds(digest.String(Printable(other))) {
			t.Fatalf("seed %d: %q is taken for %q", seed, other, value)
		}
	}
}

func TestALongLineIsNotCutWithinAnEscapedSecret(t *testing.T) {
	const escaped = `\153/7%2bx'$'$'\303\244'\!`
	m := knowing(`k/7+x$ä!`)
	for before := maxLine - len(escaped); before <= maxLine; before++ {
		start := strings.Repeat(".", before)
		if got := strings.Join(streamed(m, start+escaped+"..", 5000), ""); got != start+Hidden+".." {
			t.Fatalf("the secret at %d became %q", before, strings.Trim(got, "."))
		}
	}
}

func TestReadingsStayFew(t *testing.T) {
	value := "x" + strings.Repeat(`\`, 500) + "y"
	m := knowing(value)
	s := scanner{secrets: m.matcher(&m.shown)}
	if s.scan(value[:400]); len(s.readings) > 2*mostReadings {
		t.Errorf("there are %d readings", len(s.readings))
	}
	if got := m.Mask(value); got != Hidden {
		t.Errorf("masked to %q", got)
	}
}

func TestSparedPhrases(t *testing.T) {
	m := knowing("orders", "orders-and-more")
	m.Spare("aws_table.orders")
	const text, want = `aws_table.orders["orders"] aws_table.orders-and-more`, `aws_table.orders["***"] aws_table.***`
	if got, lines := m.Mask(text), streamed(m, text, 3); got != want || lines[0] != want {
		t.Errorf("masked to %q and %q", got, lines)
	}
}
