#!/bin/sh
# Runs nyl's main job, as end-to-end scripts, on the oldest OpenTofu and Terraform
# that it supports. `make test-oldest` installs those first.
set -eu
cd "$(dirname "$0")/.."

# Each runs on both tools, or on OpenTofu if it doesn't mention $KIND. A script
# belongs here only if it asks nothing of a tool that these versions lack. That
# leaves out ephemeral values, `removed` blocks, actions, state encryption, early
# evaluation, and exact integers above 2^53 in a diff, which Terraform 1.5 rounds.
scripts='
smoke/reconcile
graph/chain
approval/deferred
approval/remainder
approval/stale-digest
approval/drift
approval/replace
values/text
values/var-files
values/large-integer
native/outputs
native/providers
native/workspaces
platform/provider_config
platform/checks_conftest
secrets/lost_mark
secrets/unknown_until_apply
guard/half-applied-unit-is-guarded
guard/lost-state-is-restored
repair/state-surgery
teardown/consumers-go-first
teardown/needs-approval
'

# The tests take each tool from PATH.
export PATH="$PWD/.tools/oldest:$PATH" CHECKPOINT_DISABLE=1

want_version() {
	found=$(TF_CLI_CONFIG_FILE=/dev/null "$1" version | sed -n 1p)
	[ "$found" = "$2" ] || {
		echo "$1 is \"$found\", not \"$2\": run scripts/tools.sh oldest" >&2
		exit 1
	}
	echo "$found"
}
want_version tofu "OpenTofu v1.9.1"
want_version terraform "Terraform v1.5.7"

# shellcheck disable=SC2086 # a list of words
pattern=$(scripts/test-pattern.sh $scripts)
NYL_TEST_THOROUGH=1 NYL_TEST_FOLLOW=0 exec go test -count=1 -timeout=30m -parallel=4 -run="$pattern" "$@" ./test/e2e
