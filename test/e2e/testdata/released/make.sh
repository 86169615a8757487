#!/bin/sh
# Writes the other files of this folder with the nyl that NYL names, which must be
# the release that reads only state format 1. It needs git, jq, tofu and terraform.
#
#   NYL=/path/to/released/nyl ./make.sh
#
# The files stand for what users already have, so never write them with a newer nyl.
set -eu

out=$(cd "$(dirname "$0")" && pwd)

# A tool's error names a native state and is recorded, so the folder is the same on every machine.
work=/var/tmp/example
mkdir "$work"
trap 'rm -rf "$work"' EXIT

export HOME="$work/home" NYL_STATE_DIR="$work/native" NYL_RUN_DIR="$work/run" NYL_ENVIRONMENT=prod
export CHECKPOINT_DISABLE=1 GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL="$work/gitconfig"
unset CI TF_CLI_CONFIG_FILE
mkdir "$HOME" "$NYL_STATE_DIR"
git config --global user.name 'nyl tests'
git config --global user.email tests@example.com
git init --quiet --bare --initial-branch=main "$work/origin"
git init --quiet --bare "$work/all"
git init --quiet --initial-branch=main "$work/project"
cd "$work/project"

# exits STATUS ARGS… runs nyl, which must end with that status.
exits() {
	want=$1 got=0
	shift
	"$NYL" "$@" 2>"$work/stderr" >"$work/stdout" || got=$?
	if [ "$got" != "$want" ]; then
		cat "$work/stderr" "$work/stdout" >&2
		echo "nyl $*: exit $got, want $want" >&2
		exit 1
	fi
}

commit() { git add --all && git commit --quiet --message "$1"; }

# unit KIND NAME GROUP FIELD… writes a manifest.
unit() {
	file=$2.yaml
	printf 'apiVersion: units.gitops.nyl/v1\nkind: %s\nmetadata: {name: %s, labels: {env: %s, group: %s}}\nspec:\n' \
		"$1" "$2" "${environment:-prod}" "$3" >"$file"
	shift 3
	printf '  %s\n' "$@" >>"$file"
}

# module KIND NAME GROUP SCRIPT FIELD… writes a unit with a module, whose resource runs SCRIPT when it is created.
module() {
	kind=$1 name=$2 group=$3
	mkdir "$name"
	: >"$name/.terraform.lock.hcl"
	cat >"$name/main.tf" <<-EOF
		terraform {
		  backend "local" {}
		}
		variable "upstream" { default = "none" }
		resource "terraform_data" "a" {
		  input = "one, \${var.upstream}"
		  provisioner "local-exec" { command = "$4" }
		  provisioner "local-exec" {
		    when    = destroy
		    command = "echo $name >>~/destroyed"
		  }
		}
		output "id" { value = terraform_data.a.id }
	EOF
	shift 4
	unit "$kind" "$name" "$group" "source: {path: $name}" "backend: {path: '{{ project.stateDir }}/$name.tfstate'}" \
		'outputs: {id: {type: string}}' "$@"
}

edit() { sed 's/"one, /"two, /' "$1/main.tf" >"$work/edited" && mv "$work/edited" "$1/main.tf"; }

# lose UNIT runs a unit that hangs, and ends it as the loss of its machine would.
hang='ps -o sid= -p $$ >~/starting && mv ~/starting ~/session && sleep 600'
lose() {
	"$NYL" reconcile -u "$1" >/dev/null 2>&1 &
	until [ -e "$HOME/session" ]; do sleep 0.1; done
	kill -STOP $!
	ps -o pid= -s "$(tr -d ' ' <"$HOME/session")" | xargs kill -KILL
	kill -KILL $!
	wait $! || true
	rm -rf "$HOME/session" .git/nyl/attempts "$NYL_STATE_DIR"/.*.lock.info
}

# keep NAME REPOSITORY puts a repository's refs under refs/NAME/ in the one history that is kept.
keep() { git -C "$2" push --quiet "$work/all" "refs/*:refs/$1/*"; }

cat >nyl.toml <<-EOF
	[rescue]
	age_recipients = ["age10w9n2gwyt7sr80ppxtdlnj04gmnpmc7mjx742krsmpmndx4d8sds58ykcv"]
EOF
for name in prod global; do
	printf -- '---\napiVersion: gitops.nyl/v1\nkind: Environment\nmetadata: {name: %s}\n' $name
	printf 'spec: {unitSelector: {matchLabels: {env: %s}}, values: {size: 9007199254740993}}\n' $name
done >environments.yaml

environment=global
module OpenTofu zone current true
environment=prod
module OpenTofu network current true 'variables: {upstream: {fromUnit: {environment: global, unit: zone, output: id}}}' \
	'sync: {period: 1h}' 'timeout: 30m' "checks: [{name: rules, command: ['true']}]"
module Terraform database current true 'variables: {upstream: {fromUnit: {unit: network, output: id}}}' 'policy: apply'
# shellcheck disable=SC2016 # the unit's own shell expands it
unit Command seed current 'command: [sh, -c, '\''cp "$NYL_INPUTS" "$NYL_OUTPUTS"'\'']' "values: {size: '{{ values.size }}'}" \
	'outputs: {size: {type: integer}}' 'dependsOn: [{unit: database, track: true}]' 'env: {values: {MODE: fast}}' 'variants: [standby]'
module OpenTofu edited reviewed true 'approval: manual'
module OpenTofu failed stopped 'exit 1'
unit Command failed-command stopped "command: ['false']"
unit Command recovered stopped "command: [sh, -c, 'exit 7']"
unit Command blocked stopped "command: ['true']" 'dependsOn: [failed-command]'
module OpenTofu drifted stopped true
unit Command drifted-command stopped "command: [echo, drifted]" "verify: [sh, -c, 'exit 2']"
unit Command held stopped 'command: [echo, held]'
module Terraform repaired stopped true
module OpenTofu rescued stopped true
module OpenTofu retained stopped true 'deletionPolicy: Retain'
module OpenTofu left leaving true
module Terraform left-terraform leaving true 'variables: {upstream: {fromUnit: {unit: left, output: id}}}'
mkdir scripts
echo 'echo left-command >>~/destroyed' >scripts/down.sh
unit Command left-command leaving 'command: [echo, left]' 'teardown: [sh, scripts/down.sh]' 'dependsOn: [left-terraform]'
commit 'Add the units'
exits 0 reconcile -e global
exits 3 reconcile --approve edited

module OpenTofu untracked current true
exits 0 reconcile --worktree -u untracked

tofu state rm -state="$NYL_STATE_DIR/drifted.tfstate" terraform_data.a >/dev/null
exits 2 verify -u drifted -u drifted-command -u network
exits 0 recover -u recovered --retry --reason 'it left nothing behind'
exits 0 hold -u held -u repaired --reason 'under repair'
exits 0 exec -u repaired --reason 'look around' -- state list
exits 0 resume -u repaired

rm -r left left-terraform scripts left*.yaml retained retained.yaml
edit edited
edit rescued
module Terraform awaiting reviewed true 'approval: {mode: manual, bind: plan, requireDigest: true}'
unit Command awaiting-command reviewed 'command: [echo, awaiting]' 'approval: manual'
module OpenTofu deferred reviewed true 'variables: {upstream: {fromUnit: {unit: awaiting, output: id}}}'
module OpenTofu uncertain stopped "$hang"
unit Command uncertain-command stopped "command: [sh, -c, '$hang']"
mkdir image
echo 'FROM scratch' >image/Dockerfile
unit OciImage image stopped 'context: {path: image}' 'repository: registry.example.com/team/image'
commit 'Change, add and remove units'
exits 2 reconcile -u awaiting -u awaiting-command -u retained

# The local backend refuses a state when it can't write the backup.
mkdir "$NYL_STATE_DIR/rescued.tfstate.backup"
exits 3 reconcile -u rescued
lose uncertain
lose uncertain-command

exits 0 plan -l group=reviewed -o json
cp "$work/stdout" "$out/review.json"
exits 0 status -o json
jq '{kind, units: (.units | map_values({state, executionKey}))}' "$work/stdout" >"$out/status.json"
exits 0 history -o json
jq '{kind, history: (.history | map({commit, summary}))}' "$work/stdout" >"$out/history.json"
exits 0 get outputs -l group=current -o json
cp "$work/stdout" "$out/outputs.json"
keep local .

printf '[state]\nrepository = "origin"\n' >>nyl.toml
commit 'Share the state'
git remote add origin ../origin
git push --quiet origin main
exits 0 state init
exits 0 reconcile -l group=current
keep shared .
keep origin "$work/origin"

git -C "$work/all" fast-export --all >"$out/repositories.fast-import"
rm -rf "$out/native" "$out/rescued"
mkdir "$out/native"
find "$NYL_STATE_DIR" -name '*.tfstate' -size +0 -exec cp {} "$out/native" \;
cp -R .git/nyl/rescued "$out/rescued"
