package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

func TestPlatformDemo(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	demo := exec.Command(filepath.Join(testenv.Root(t), "examples", "platform", "demo.sh"))
	demo.Env = harness.Environ(t)
	output, err := demo.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	for _, want := range []string{
		"The shop is at shop.eu.example.com and shop-us.us.example.com.",
		"terraform_data.firewall is open to the internet",
		"policy apply forbids: replace local_file.service",
		`{"region":"us"}`,
		`unit="shop-us",kind="OpenTofu"} 0`,
	} {
		if !strings.Contains(string(output), want) {
			t.Fatalf("the demo does not show %q:\n%s", want, output)
		}
	}
}
