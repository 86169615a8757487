package e2e

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"nyl/test/harness"
)

func TestHowAFileIsSavedChangesNoKey(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"nyl.toml": "[units.Command.values]\nowner = '''\nZoë\nand team'''\n",
		"job.yaml": harness.Manifest("Command", "job", "command: [cue, count, job]", "values:", "  note: |", "    héllo", "    world"),
	}
	p := harness.NewProject(t)
	saveAll := func(save func(string) string) {
		for path, text := range files {
			p.Write(path, save(text))
		}
		p.Commit("Save the files")
	}
	saveAll(func(text string) string { return text })
	p.JSON(0, "reconcile").WantExecuted("job")

	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, save := range map[string]func(string) string{
		"byte-order mark": func(text string) string { return "\uFEFF" + text },
		"CRLF":            crlf,
		"PowerShell": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(text))
			return encoded
		},
	} {
		saveAll(save)
		if err := p.JSON(0, "status").CheckStates("job=current"); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
