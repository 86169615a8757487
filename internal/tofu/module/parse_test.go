package module_test

import (
	"strconv"
	"strings"
	"testing"

	"nyl/internal/tofu/module"
)

// deepExpressions returns each way to make a syntax tree of that depth.
func deepExpressions(depth int) map[string]string {
	around := func(before, inside, after string) string {
		return strings.Repeat(before, depth) + inside + strings.Repeat(after, depth)
	}
	return map[string]string{
		"lists": around("[", "", "]"), "objects": around("{a=", "1", "}"), "parentheses": around("(", "1", ")"), "calls": around("f(", "1", ")"),
		"templates": around(`"${`, "1", `}"`), "directives": `"` + around("%{if true}", "", "%{endif}") + `"`,
		"not": around("!", "true", ""), "minus": around("-", "1", ""), "sums": around("1+", "1", ""), "conditions": around("true?1:", "1", ""),
		"indexes": around("", "a", "[b]"), "splats": around("", "a", "[*]"),
		"lines in parentheses": "(" + around("!\n", "true", "") + ")", "lines in a for": "{ # c\nfor k in [] : k => " + around("!\n", "true", "") + "}",
	}
}

func TestDeepInputIsRefusedByALimit(t *testing.T) {
	refused := func(name, file, content string) {
		if _, faults := module.Parse(file, []byte(content)); !strings.Contains(faults.Error(), "past the limit of") {
			t.Errorf("%s in %s: got %.200s", name, file, faults.Error())
		}
	}
	for name, expression := range deepExpressions(10_001) {
		refused(name, "main.tf", "a = "+expression)
		refused(name, "main.tf.json", `{"a": `+strconv.Quote("${"+expression+"}")+"}")
	}
	refused("blocks", "main.tf", strings.Repeat("a {\n", 501))
	refused("wrong closers", "main.tf", "a = "+strings.Repeat("[)", 501))
	refused("size", "main.tf", strings.Repeat(" ", 10<<20+1))

	brackets := strings.Repeat("[", 200_000) + strings.Repeat("]", 200_000)
	for file, content := range map[string]string{"v.tfvars": "\na = " + brackets, "v.tfvars.json": "{\n\"a\": " + brackets + "}"} {
		if _, err := module.ReadVarFile(file, []byte(content)); err == nil || !strings.Contains(err.Error(), file+":2") || !strings.Contains(err.Error(), "500 levels") {
			t.Errorf("%s: got %v", file, err)
		}
	}
	if _, faults := module.Parse("v.json", []byte(`{"a": x, "b": `+brackets+"}")); !strings.Contains(faults.Error(), "invalid JSON") {
		t.Errorf("after an error: got %.200s", faults.Error())
	}
}

func TestLongInputIsNotDeep(t *testing.T) {
	contents := deepExpressions(200)
	contents["items"] = "[" + strings.Repeat("-1,", 10_001) + "]"
	contents["fields"] = "{\n" + strings.Repeat("a = b.c # d\n", 10_001) + "}"
	contents["text"] = "<<E\n" + strings.Repeat("[(${a.b}%{if c}-%{endif}\n", 10_001) + "E\n"
	for name, expression := range contents {
		if _, faults := module.Parse("main.tf", []byte("a = "+expression)); faults.HasErrors() {
			t.Errorf("%s: %.200s", name, faults.Error())
		}
	}
}
