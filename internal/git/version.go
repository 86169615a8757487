package git

import (
	"context"
	"fmt"

	"nyl/internal/finding"
)

// CheckDurability warns if this Git can't flush what it writes to the disk.
func (r *Repo) CheckDurability(ctx context.Context) finding.List {
	said, err := r.output(ctx, "version")
	if err != nil {
		return nil // a git that no longer runs fails whatever needs it
	}
	return durabilityOf(said)
}

func durabilityOf(version string) finding.List {
	var major, minor int
	if _, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor); err == nil && (major > 2 || major == 2 && minor >= 36) {
		return nil
	}
	return finding.List{finding.Warnf(CodeOld,
		"%s has no core.fsync, so nyl's writes to this clone are not flushed to the disk: a power cut may lose or damage the latest records of local state", version).
		WithHint("upgrade to Git 2.36 or later")}
}
