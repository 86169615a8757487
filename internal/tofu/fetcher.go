package tofu

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/secret"
	"nyl/internal/tofu/config"
)

// fetchedCall names the module block through which the tool fetches a package.
const fetchedCall = "fetched"

// PackageOf implements driver.Fetcher.
func (k kind) PackageOf(fields digest.Value) (driver.Package, error) {
	named, _, err := config.ParsePackage(fields)
	return named, err
}

// Fetch implements driver.Fetcher. The tool installs the package for a module
// that does nothing but call it, so its own credentials and host settings apply.
func (k kind) Fetch(ctx context.Context, fields digest.Value, scratch string) (string, error) {
	named, subfolder, err := config.ParsePackage(fields)
	if err != nil {
		return "", err
	}
	if scratch, err = filepath.Abs(scratch); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(scratch, "main.tf"), callOf(named), 0o600); err != nil {
		return "", err
	}
	tool := standalone{private: scratch, env: []string{"TF_LOG=", "TF_LOG_CORE="}, masker: secret.NewMasker()}
	if tool.program, err = (finder{kind: k}).find(ctx, config.ToolVersion(fields), scratch); err != nil {
		return "", err
	}
	// A root module may hold what a called one may not, such as an import block. The
	// tool then fails, but only after it has listed the package as installed.
	failed := tool.run(ctx, scratch, "get", "-no-color")
	dir := installedAt(tool.dataDir())
	if dir == "" {
		return "", withoutURLSecrets(cmp.Or(failed, errors.New("the tool installed nothing")))
	}
	root := filepath.Clean(absolute(scratch, dir))
	if subfolder != "." {
		root = strings.TrimSuffix(root, "/"+subfolder)
	}
	return root, nil
}

func callOf(named driver.Package) []byte {
	file := hclwrite.NewFile()
	call := file.Body().AppendNewBlock("module", []string{fetchedCall}).Body()
	call.SetAttributeValue("source", cty.StringVal(named.Address))
	if named.Version != "" {
		call.SetAttributeValue("version", cty.StringVal(named.Version))
	}
	return file.Bytes()
}

// installedAt returns the folder of the fetched module by the tool's own list, or "".
func installedAt(dataDir string) string {
	content, _ := os.ReadFile(filepath.Join(dataDir, "modules", "modules.json")) // without a list, nothing is installed
	list, _ := digest.Parse(content)
	for _, entry := range list.Field("Modules").Items() {
		if entry.Field("Key").Text() == fetchedCall {
			return entry.Field("Dir").Text()
		}
	}
	return ""
}

// urlSecrets matches the user and the query of a URL.
var urlSecrets = lazy.Regexp(`(://)[^/\s]*@|\?[^\s"']+`)

// withoutURLSecrets is needed because a registry may answer with a signed address, which the tool's error quotes.
func withoutURLSecrets(failed error) error {
	return errors.New(urlSecrets().ReplaceAllString(finding.From(failed, CodeFailed)[0].Message, "$1"))
}
