#!/bin/sh
# Runs the steps of README.md in a scratch Git repository, on your Docker daemon.
#
#   NYL       the nyl binary (default: nyl on PATH)
#   REGISTRY  a running registry (default: one is started on 127.0.0.1:15000)
#   ADDRESS   where the page is served (default: 127.0.0.1:18080)
set -eu

example=$(cd "$(dirname "$0")" && pwd)
nyl=$(command -v "${NYL:-nyl}") || { echo "nyl is not on PATH: run make example-docker, or set NYL" >&2; exit 1; }
case $nyl in /*) ;; *) nyl=$PWD/$nyl ;; esac
for tool in git go tofu docker curl; do
  command -v "$tool" >/dev/null || { echo "this example needs $tool on PATH" >&2; exit 1; }
done
docker info >/dev/null 2>&1 || { echo "this example needs a running Docker daemon: see what docker info says" >&2; exit 1; }
# The provider knows nothing of docker's contexts.
DOCKER_HOST=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}')}
export DOCKER_HOST

registry=${REGISTRY:-127.0.0.1:15000}
address=${ADDRESS:-127.0.0.1:18080}
scratch=$(mktemp -d)
export NYL_STATE_DIR="$scratch/state" NYL_RUN_DIR="$scratch/run"
unset NYL_ENVIRONMENT
deployed='' registry_pid='' registry_container=''

clean_up() {
  [ -z "$deployed" ] || "$nyl" teardown --all --yes || echo "the container nyl-example-web may be left" >&2
  [ -z "$registry_pid" ] || kill "$registry_pid" || true
  [ -z "$registry_container" ] || docker rm --force --volumes "$registry_container" >/dev/null || true
  rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

step() { printf '\n== %s\n' "$1"; }

commit() {
  git add --all --force
  git -c user.name=nyl -c user.email=nyl@example.com -c commit.gpgsign=false commit --quiet --message "$1"
}

start_registry() {
  if command -v docker-registry >/dev/null; then
    printf 'version: 0.1\nstorage: {inmemory: {}}\nhttp: {addr: "%s"}\n' "$registry" >"$scratch/registry.yml"
    docker-registry serve "$scratch/registry.yml" >"$scratch/registry.log" 2>&1 &
    registry_pid=$!
  else
    registry_container=$(docker run --detach --publish "$registry:5000" registry:2)
  fi
  curl --fail --silent --noproxy '*' --retry 20 --retry-delay 1 --retry-all-errors --output /dev/null "http://$registry/v2/"
}

step "Set up"
[ -n "${REGISTRY:-}" ] || start_registry
cp -R "$example" "$scratch/project"
cd "$scratch/project"
sed "s|127.0.0.1:15000|$registry|; s|127.0.0.1:18080|$address|" "$example/units.yaml" >units.yaml
CGO_ENABLED=0 GOOS=linux go build -C server -trimpath -o ../image/server .
git init --quiet
"$nyl" update provider-locks
commit "Set up the example"

step "Build, push, deploy and test"
deployed=yes
"$nyl" reconcile
"$nyl" get artifact image/image --pointer /reference

step "Edit the page: a new image, and a new container"
echo '<h1>Hello again</h1>' >image/index.html
commit "Edit the page"
"$nyl" reconcile

step "Edit an ignored file: nothing runs"
echo 'Another line.' >>image/NOTES.md
commit "Edit the notes"
"$nyl" status --detailed-exitcode

step "Remove the container by hand: drift, and its repair"
docker rm --force "$("$nyl" get output web/container)"
status=0
"$nyl" verify -u web || status=$?
[ "$status" -eq 2 ] || { echo "verify exited $status, not 2 for drift" >&2; exit 1; }
"$nyl" reconcile --refresh -u web
"$nyl" reconcile
"$nyl" verify

step "Tear down"
"$nyl" teardown --all --yes
deployed=''
