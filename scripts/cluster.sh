#!/bin/sh
# Usage: scripts/cluster.sh COMMAND
#
# A real one-node Kubernetes for tests. It runs as root, in Linux namespaces of
# its own, and changes no setting of the machine.
#
#   test [FLAG...]   run test/kubernetes, with flags for `go test`. A cluster that
#                    is up gets the current nyl and stays up; otherwise one is
#                    started for this run alone
#   up               start a cluster, and keep it
#   refresh          build nyl again, and put it into the worker image
#   run COMMAND...   run a command in the cluster's network, as its administrator,
#                    with kubectl and the image's nyl on PATH
#   down             stop the cluster, and remove its files
#
# Each checkout has its own cluster. NYL_CLUSTER_DIR names another folder for it,
# which must be short, since it holds sockets.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd -P)
dir=${NYL_CLUSTER_DIR:-/tmp/nyl-cluster-$(echo "$root" | cksum | cut -d ' ' -f 1)}
export NYL_CLUSTER_DIR="$dir"
PATH=$PATH:$root/.tools/bin:/usr/sbin:/sbin

fail() {
	echo "cluster: $*" >&2
	exit 1
}

# The process is known by its arguments, since its id may have been used again.
is_up() {
	[ -f "$dir/pid" ] && grep -qszxF "$dir" "/proc/$(cat "$dir/pid")/cmdline"
}

require_up() {
	is_up || fail "none is up: run scripts/cluster.sh up"
}

require_machine() {
	[ "$(id -u)" = 0 ] || fail "only root can start a kubelet"
	for program in containerd ctr busybox ip openssl curl unshare nsenter setpriv findmnt pgrep promtool; do
		command -v "$program" >/dev/null ||
			fail "$program is missing: install Debian's containerd, busybox-static, iproute2, openssl, curl, util-linux, procps and prometheus"
	done
	"$root/scripts/tools.sh" kubernetes
}

# The flags are those of test/harness, so that both use the same build cache.
build_programs() {
	(cd "$root" && go build -buildvcs=false -ldflags=-w -o "$dir/bin/" ./cmd/nyl ./test/harness/cue)
}

refresh() {
	build_programs
	"$root/test/cluster/images.sh" worker
}

# Takes a command that wraps the node, to say how long it lives.
start() {
	remove_files
	mkdir -m 700 "$dir"
	: >"$dir/node.log"
	build_programs
	"$@" unshare --mount --net --pid --uts --ipc --fork --kill-child --mount-proc \
		"$root/test/cluster/node.sh" "$dir" "$root/.tools/bin" >"$dir/node.log" 2>&1 </dev/null &
	echo $! >"$dir/pid"
	await "containerd" test -S "$dir/containerd.sock"
	"$root/test/cluster/images.sh" pause worker
	await "the node" test -e "$dir/ready"
}

# Waits for a command to succeed, for as long as the node that was just started lives.
await() {
	what=$1
	shift
	tries=1500
	until "$@"; do
		sleep .2
		if ! kill -0 $! 2>/dev/null || [ $((tries -= 1)) = 0 ]; then
			tail -n 20 "$dir"/*.log >&2
			fail "$what did not start"
		fi
	done
}

# When process 1 of the namespace ends, so do all others, and the mounts go with them.
stop() {
	if is_up; then
		pid=$(cat "$dir/pid")
		kill -KILL "$(pgrep -P "$pid" || echo "$pid")"
		while is_up; do sleep .1; done
	fi
	remove_files
}

remove_files() {
	[ -e "$dir" ] || return 0
	[ -f "$dir/node.log" ] || fail "$dir holds no cluster: set NYL_CLUSTER_DIR to a folder that does not exist"
	rm -rf --one-file-system "$dir"
}

stop_on_exit() {
	trap stop EXIT
	trap 'exit 1' HUP INT TERM
}

action=${1:-}
[ $# = 0 ] || shift
case $action in
test)
	if is_up; then
		refresh
	else
		require_machine
		stop_on_exit
		start setpriv --pdeathsig KILL # even if this script is killed
	fi
	cd "$root/test/kubernetes"
	go test -count=1 -timeout=20m -parallel=4 -tags=kubernetes -exec="'$root/scripts/cluster.sh' run" "$@"
	;;
up)
	if is_up; then fail "it is up already, in $dir"; fi
	require_machine
	stop_on_exit
	start setsid
	trap - EXIT
	echo "The cluster is up, with its logs in $dir. Try: scripts/cluster.sh run kubectl get nodes"
	;;
refresh)
	require_up
	refresh
	;;
run)
	require_up
	export KUBECONFIG="$dir/kubeconfig" KUBECACHEDIR="$dir/kubecache" NYL_TEST_BINARY="$dir/bin/nyl" PATH="$dir/bin:$PATH"
	unset HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy
	exec nsenter --net="/proc/$(cat "$dir/pid")/ns/net" "$@"
	;;
down) stop ;;
*) fail "usage: $0 test [FLAG...] | up | refresh | run COMMAND... | down" ;;
esac
