#!/bin/sh
# Usage: run.sh [staging]
#
# Runs the steps of README.md in a scratch Git repository, against moto on
# loopback, and leaves nothing behind. With the argument, it leaves out production.
#
#   NYL        the nyl binary (default: nyl on PATH)
#   MOTO_PORT  the port of a moto that runs on 127.0.0.1 (default: one is started)
#   PAUSE      if set, wait for Enter after each step
set -eu

fail() {
	echo "$1" >&2
	exit 1
}

case "$*" in
"") set -- staging production ;;
staging) ;;
*) fail "usage: $0 [staging]" ;;
esac
case ${MOTO_PORT:-} in *[!0-9]*) fail "MOTO_PORT must be a port number" ;; esac

example=$(cd "$(dirname "$0")" && pwd)
tools=$(cd "$example/../.." && pwd)/.tools
for program in git curl tofu "${NYL:=nyl}" "$tools/bin/moto_server"; do
	command -v "$program" >/dev/null || fail "$program is missing; in nyl's repository, \`make example-aws\` provides it"
done
binary=$(command -v "$NYL")
case $binary in /*) ;; *) binary=$PWD/$binary ;; esac

default_port=14566
port=${MOTO_PORT:-$default_port}
scratch=$(mktemp -d)
moto_pid=
clean_up() {
	[ -z "$moto_pid" ] || { kill "$moto_pid" && wait "$moto_pid" 2>/dev/null; } || true
	rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

# Nothing of the user's Git settings, repositories, provider cache or nyl state
# takes part. The units get none of the user's AWS settings: see nyl.toml.
# shellcheck disable=SC2046 # a list of names
unset CI NYL_ENVIRONMENT TF_PLUGIN_CACHE_DIR $(git rev-parse --local-env-vars)
export NYL_STATE_DIR="$scratch/state" NYL_RUN_DIR="$scratch/run" NYL_CACHE_DIR="$scratch/cache"
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export TF_CLI_CONFIG_FILE="$scratch/cli.tfrc"
printf 'provider_installation {\n  filesystem_mirror {\n    path = "%s"\n  }\n}\n' "$tools/mirror" >"$TF_CLI_CONFIG_FILE"

say() {
	printf '\n# %s\n' "$1"
}

pause() {
	[ -n "${PAUSE:-}" ] || return 0
	printf '\n%s Press Enter to go on.\n' "$1"
	read -r _
}

# Runs nyl, which must exit with the status given first. Its report is kept in
# $scratch/report. It has no terminal to ask on, as in CI.
run_nyl() {
	wanted=$1
	shift
	echo "\$ nyl $*"
	status=0
	"$binary" "$@" </dev/null >"$scratch/report" || status=$?
	cat "$scratch/report"
	[ "$status" -eq "$wanted" ] || fail "nyl exited with $status, not $wanted"
}

# Prints UNIT=DIGEST for a unit's plan in the last report.
approval_of() {
	awk -v unit="$1" '/^[^ ]/ { inside = $1 == unit ":" } inside && $1 == "digest:" { print unit "=" $2 }' "$scratch/report"
}

moto() {
	path=$1
	shift
	curl --disable --noproxy '*' --fail --silent --output /dev/null "$@" "http://127.0.0.1:$port/$path"
}

account_of() {
	case $1 in
	staging) echo 111111111111 ;;
	production) echo 222222222222 ;;
	esac
}

# Calls a service in an environment's account: aws ENVIRONMENT SERVICE PATH CURL_OPTION...
aws() {
	account=$(account_of "$1") service=$2
	shift 2
	moto "$@" --show-error --aws-sigv4 "aws:amz:eu-west-1:$service" --user any:any --header "x-moto-account-id: $account"
}

start_moto() {
	! moto moto-api/ || fail "moto already runs on port $port: stop it, or set MOTO_PORT=$port to use it"
	env -i HOME="$scratch" AWS_EC2_METADATA_DISABLED=true MOTO_EC2_LOAD_DEFAULT_AMIS=false \
		"$tools/bin/moto_server" --host 127.0.0.1 --port "$port" >"$scratch/moto.log" 2>&1 &
	moto_pid=$!
	moto moto-api/ --retry 60 --retry-delay 1 --retry-all-errors || fail "moto did not start: $(cat "$scratch/moto.log")"
}

deploy_staging() {
	say "Production takes only what staging has proven, so it has to wait:"
	run_nyl 2 reconcile -e production

	say "Staging needs no approval. Its three units are applied in order:"
	run_nyl 0 reconcile -e staging
}

deploy_production() {
	say "The commit is proven, and its promotion is reviewed. Only the network can be planned yet, since the others need the VPC's id:"
	run_nyl 0 promote -e production --dry-run -o json
	cp "$scratch/report" "$scratch/review.json"
	pause "The network is planned."

	say "Apply the reviewed plan. The data unit is planned next, and waits:"
	run_nyl 2 promote -e production --approve-plan "$scratch/review.json"
	pause "The data unit waits."

	say "Approve each plan that waits, by its digest:"
	run_nyl 2 promote -e production --approve "$(approval_of data)"
	run_nyl 0 promote -e production --approve "$(approval_of application)"

	say "Production is level with staging:"
	run_nyl 0 status --all-environments
}

say "Set up: a bucket for the states in each account, and the providers' lock files."
[ -n "${MOTO_PORT:-}" ] || start_moto
for environment; do
	aws "$environment" s3 "shop-state-$(account_of "$environment")" --request PUT --header 'Content-Type: application/xml' \
		--data '<CreateBucketConfiguration><LocationConstraint>eu-west-1</LocationConstraint></CreateBucketConfiguration>'
done
cp -R "$example" "$scratch/project"
cd "$scratch/project"
sed "s/127.0.0.1:$default_port/127.0.0.1:$port/" "$example/nyl.toml" >nyl.toml
git -c init.defaultBranch=main init --quiet
git config user.name demo
git config user.email demo@example.com
run_nyl 0 update provider-locks
git add --all
git commit --quiet --message "Declare the shop"

for environment; do
	"deploy_$environment"
	say "Nothing has changed, so nothing runs:"
	run_nyl 0 reconcile -e "$environment"
	pause "All of $environment is deployed from $PWD."
done

say "Someone changes the log level in $environment by hand. nyl finds the drift:"
aws "$environment" ssm "" --header 'X-Amz-Target: AmazonSSM.PutParameter' --header 'Content-Type: application/x-amz-json-1.1' \
	--data "{\"Name\": \"/shop-$environment/log-level\", \"Type\": \"String\", \"Value\": \"trace\", \"Overwrite\": true}"
run_nyl 2 verify -e "$environment" -u application
pause "The drift is found."

say "Repair it with the plan that verify showed:"
run_nyl 0 reconcile -e "$environment" --refresh -u application --approve "$(approval_of application)"
pause "The drift is repaired."

for environment; do
	say "Tear down $environment, consumers first:"
	run_nyl 0 teardown -e "$environment" --all --yes --approve application --approve data --approve network
done
pause "Everything is torn down."
