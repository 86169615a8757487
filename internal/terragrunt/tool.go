package terragrunt

import (
	"io/fs"
	"os/exec"
	"path"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// usualTool returns the tool of most units, or else the one that Terragrunt would choose here.
func usualTool(tree *evaluate.Tree, dirs []string) config.Tool {
	votes := map[config.Tool]int{}
	for _, dir := range dirs {
		if tool, ok := toolByFiles(tree, dir); ok {
			votes[tool]++
		}
	}
	switch {
	case votes[config.Terraform] > votes[config.OpenTofu]:
		return config.Terraform
	case votes[config.OpenTofu] > 0:
		return config.OpenTofu
	case !isInstalled(config.OpenTofu) && isInstalled(config.Terraform):
		return config.Terraform
	}
	return config.OpenTofu
}

func isInstalled(tool config.Tool) bool {
	_, err := exec.LookPath(tool.Executable)
	return err == nil
}

// toolByFiles goes by a unit's lock file, and then by the nearest file of a version manager.
func toolByFiles(tree *evaluate.Tree, dir string) (config.Tool, bool) {
	lock, _ := fs.ReadFile(tree.Disk, path.Join(tree.Real(dir), module.LockFile)) // it is optional
	switch text := string(lock); {
	case strings.Contains(text, `"registry.opentofu.org/`):
		return config.OpenTofu, true
	case strings.Contains(text, `"registry.terraform.io/`):
		return config.Terraform, true
	}
	for ; ; dir = path.Dir(dir) {
		switch {
		case tree.Exists(path.Join(dir, ".opentofu-version")):
			return config.OpenTofu, true
		case tree.Exists(path.Join(dir, ".terraform-version")):
			return config.Terraform, true
		case dir == ".":
			return config.Tool{}, false
		}
	}
}

// chooseTool takes --kind, then what Terragrunt is told to run, and then what the files show.
func chooseTool(u *unitReader, kind driver.Kind, fallback config.Tool, lookupEnv lookupFunc) config.Tool {
	binary := u.text(u.config.Settings["terraform_binary"])
	for _, variable := range []string{"TERRAGRUNT_TFPATH", "TG_TF_PATH"} {
		if set, _ := lookupEnv(variable); set != "" {
			binary = set
		}
	}
	chosen := fallback
	if tool, ok := toolByFiles(u.tree, u.dir); ok {
		chosen = tool
	}
	for _, tool := range []config.Tool{config.Terraform, config.OpenTofu} {
		if kind == tool.Kind || kind == "" && strings.Contains(path.Base(binary), tool.Executable) {
			chosen = tool
		}
	}
	return chosen
}
