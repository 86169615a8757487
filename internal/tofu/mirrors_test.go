package tofu

import (
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/tofu/providercache"
)

func TestTheSourcesOfAPackageAreThoseThatInitWouldAsk(t *testing.T) {
	const (
		network = "provider_installation {\n network_mirror { url = \"https://mirror.test/\" }\n}\n"
		found   = "-net-mirror=https://mirror.test/"
		held    = "/example.test/acme/small/1.0.0/plan9_arm/program"
	)
	methods := func(blocks ...string) string {
		return "provider_installation {\n" + strings.Join(blocks, "\n") + "\n}\n"
	}
	for name, c := range map[string]struct {
		terraform bool
		files     map[string]string
		env, want string
	}{
		"nothing configured":      {want: "direct"},
		"the folder":              {files: map[string]string{".terraformrc": "disable_checkpoint = true", ".terraform.d/a.tfrc": network}, want: found},
		"a named file alone":      {files: map[string]string{".terraform.d/a.tfrc": network}, env: "TERRAFORM_CONFIG=none", want: "direct"},
		"XDG's file":              {files: map[string]string{"xdg/opentofu/tofurc": network}, want: found},
		"XDG's folder":            {files: map[string]string{"xdg/opentofu/a.tfrc": network}, want: found},
		"XDG is OpenTofu's alone": {terraform: true, files: map[string]string{"xdg/opentofu/tofurc": network, ".tofurc": network}, want: "direct"},
		"an implied mirror":       {files: map[string]string{".terraform.d/plugins" + held: ""}, want: "-fs-mirror=~/.terraform.d/plugins, direct"},
		"the module's mirror":     {files: map[string]string{"app/terraform.d/plugins" + held: ""}, want: "-fs-mirror=~/app/terraform.d/plugins, direct"},
		"folders in order": {
			files: map[string]string{".tofurc": methods(`filesystem_mirror { path = "../empty" }`, `filesystem_mirror { path = "../full" }`), "full" + held: ""},
			want:  "-fs-mirror=~/full",
		},
		"patterns": {
			files: map[string]string{".tofurc": methods("network_mirror {\nurl = \"x\"\ninclude = [\"other/*\"]\n}", `direct { exclude = ["*/acme/*"] }`, `direct { include = ["Acme/*"] }`)},
			want:  "direct",
		},
		"overrides": {
			files: map[string]string{".tofurc": methods("dev_overrides {\n\"acme/own\" = \"/src\"\n}", `network_mirror { url = "https://mirror.test/" }`)},
			want:  found,
		},
		"an unknown method": {files: map[string]string{".tofurc": methods("future_mirror {}", "direct {}")}, want: "refused"},
		"unreadable syntax": {files: map[string]string{".tofurc": `provider_installation { direct {} }`}, want: "refused"},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			for file, content := range c.files {
				putFile(t, filepath.Join(home, file), []byte(content))
			}
			all, err := cliSettings{openTofu: !c.terraform, dir: filepath.Join(home, "app"), env: []string{
				"HOME=" + home, "XDG_CONFIG_HOME=" + filepath.Join(home, "xdg"), "TF_CLI_CONFIG_FILE=", "TERRAFORM_CONFIG=", c.env,
			}}.installationMethods()
			var asked []string
			for _, method := range all {
				if method.mayHave(providercache.Provider{Source: smallName, Version: "1.0.0"}, "plan9_arm") {
					asked = append(asked, append(method.flags(), "direct")[0])
				}
			}
			if err != nil {
				asked = append(asked, "refused")
			}
			if got := strings.ReplaceAll(strings.Join(asked, ", "), home, "~"); got != c.want {
				t.Errorf("got %q and %v, want %q", got, err, c.want)
			}
		})
	}
}
