#!/bin/sh
# Runs this example in a scratch repository, and leaves nothing behind.
# It needs git, tofu and nyl on PATH; NYL may name another nyl binary.
set -eu

for program in git tofu "${NYL:=nyl}"; do
	command -v "$program" >/dev/null || {
		echo "$program is not on PATH; in nyl's repository, \`make demo\` provides it" >&2
		exit 1
	}
done
binary=$(command -v "$NYL")
case $binary in /*) ;; *) binary=$PWD/$binary ;; esac

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
cp -R "$(dirname "$0")" "$scratch/quickstart"
cd "$scratch/quickstart"

# Nothing of the user's Git settings, repositories or nyl state takes part.
# shellcheck disable=SC2046 # a list of names
unset CI NYL_ENVIRONMENT $(git rev-parse --local-env-vars)
export NYL_STATE_DIR="$scratch/state" NYL_RUN_DIR="$scratch/run"
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

say() {
	printf '\n# %s\n' "$1"
}

nyl() {
	echo "\$ nyl $*"
	"$binary" "$@"
}

commit() {
	git add --all
	git commit --quiet --message "$1"
}

git -c init.defaultBranch=main init --quiet
git config user.name demo
git config user.email demo@example.com
commit "Declare three units"

say "Three units, each reading an output of the one before. Plan them all:"
nyl plan --quiet-unit-output

say "Apply them, in order:"
nyl reconcile --quiet-unit-output

say "Nothing has changed, so nothing runs:"
nyl reconcile

say "Change the database's port. It and the application run again; the network does not:"
sed 's/port: 5432/port: 6432/' units.yaml >units.new
mv units.new units.yaml
commit "Move the database to port 6432"
nyl reconcile --quiet-unit-output

say "Scripts read outputs from the receipts, without running OpenTofu:"
nyl get output application/connection
