package worker

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
)

const ceilingVariable = "GIT_CEILING_DIRECTORIES"

// gitCeiling returns the variable that keeps Git from looking above a checkout.
// A checkout has no .git, so Git would answer for whatever repository holds the
// cache folder. A repository inside it, such as a downloaded module, is still found.
func gitCeiling(folders driver.Folders, admitted []string) (string, error) {
	var ceilings []string
	for _, checkout := range []string{folders.Worktree, folders.Source} {
		if checkout == "" {
			continue
		}
		// Git compares the ceilings with its working directory's real path.
		if resolved, err := filepath.EvalSymlinks(checkout); err == nil {
			checkout = resolved
		}
		above := filepath.Dir(checkout)
		if !strings.ContainsRune(above, filepath.ListSeparator) {
			ceilings = append(ceilings, above)
		} else if repository := repositoryAt(above); repository != "" {
			return "", finding.Errorf(CodeWorkerSetup, "Git can't be kept from taking %s for the unit's repository, because the checkout's path has a colon", repository).
				WithHint("set NYL_RUN_DIR to a folder whose path has none")
		}
	}
	for _, variable := range admitted {
		if theirs, ok := strings.CutPrefix(variable, ceilingVariable+"="); ok {
			ceilings = append(ceilings, theirs)
		}
	}
	return ceilingVariable + "=" + strings.Join(slices.Compact(ceilings), string(filepath.ListSeparator)), nil
}

// repositoryAt returns the nearest folder that has a .git, from this one upwards, if there is any.
func repositoryAt(folder string) string {
	if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil {
		return folder
	}
	if above := filepath.Dir(folder); above != folder {
		return repositoryAt(above)
	}
	return ""
}
