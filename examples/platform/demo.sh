#!/bin/sh
# Runs this example in a scratch repository, and leaves nothing behind.
# It needs git, tofu, conftest and nyl on PATH.
set -eu

for program in git tofu conftest nyl; do
	command -v "$program" >/dev/null || {
		echo "$program is not on PATH" >&2
		exit 1
	}
done

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
cp -R "$(dirname "$0")" "$scratch/platform"
cd "$scratch/platform"

# Nothing of the user's Git settings, repositories or nyl state takes part.
# shellcheck disable=SC2046 # a list of names
unset CI NYL_ENVIRONMENT $(git rev-parse --local-env-vars)
export NYL_STATE_DIR="$scratch/state" NYL_RUN_DIR="$scratch/run"
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

say() {
	printf '\n# %s\n' "$1"
}

# exits runs a command that must end with the given status.
exits() {
	want=$1 status=0
	shift
	echo "\$ $*"
	"$@" || status=$?
	[ "$status" = "$want" ] || {
		echo "that exited with $status, not $want" >&2
		exit 1
	}
}

# refused shows what becomes of an edit to shop.yaml, and takes it back.
refused() {
	sed "$1" shop.yaml >shop.new
	mv shop.new shop.yaml
	exits 2 nyl reconcile -u shop --worktree --approve shop --quiet-unit-output
	git checkout --quiet shop.yaml
}

git -c init.defaultBranch=main init --quiet
git config user.name demo
git config user.email demo@example.com

say "Lock the provider that the ProviderConfig names:"
exits 0 nyl update provider-locks
git add --all
git commit --quiet --message "Declare the shop"

say "One unit, its variant, and an inline unit that reads both:"
exits 0 nyl reconcile --quiet-unit-output
exits 0 nyl get output catalogue/page

say "conftest stops a plan that opens the firewall:"
refused 's/public: false/public: true/'

say "The Environment's policy stops a replacement, approved or not:"
refused 's/region: eu/region: asia/'

say "Someone deletes a resource by hand. The scheduled check creates it again:"
rm "$NYL_STATE_DIR/cloud/shop-us.json"
exits 0 nyl sync --quiet-unit-output
exits 0 cat "$NYL_STATE_DIR/cloud/shop-us.json"
echo

say "The next check is at six in the morning. Until then, there are metrics:"
echo '$ nyl status -o prometheus | grep nyl_unit_drifted'
nyl status -o prometheus | grep nyl_unit_drifted
