#!/bin/bash
# Usage: node.sh FOLDER PROGRAMS
#
# The node of scripts/cluster.sh, as process 1 of new mount, network, PID, UTS
# and IPC namespaces. When it ends, all of the cluster ends.
#
# The machine's kernel tunables and cgroups, of either version, are read-only
# here. So pods have no resource limits. They have no network of their own
# either, no Services and no DNS: they need `hostNetwork: true`.
set -eu
[ $$ = 1 ] || {
	echo "start this with scripts/cluster.sh" >&2
	exit 1
}
dir=$1 programs=$2
cd "$dir"
mkdir run lib log sysctl cni certs
export PATH=$programs:$PATH KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/kubecache
unset HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy

isolate() {
	# The kubelet refuses a loopback node address. Nothing listens on this one.
	ip link set lo up
	ip addr add 192.0.2.1/32 dev lo

	# containerd and the kubelet have fixed paths below these.
	mount --bind run /run
	mount --bind lib /var/lib
	mount --bind log /var/log

	# The kubelet insists on six tunables, and reads stand-ins for them.
	mount --bind /proc/sys /proc/sys
	mount -o remount,bind,ro /proc/sys
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		tunable=${setting%=*}
		echo "${setting#*=}" >"sysctl/${tunable##*/}"
		mount --bind "sysctl/${tunable##*/}" "/proc/sys/$tunable"
	done

	# Version 1 has a mount for each controller, and version 2 has just one.
	for hierarchy in $(findmnt --submounts --list --noheadings --output TARGET /sys/fs/cgroup); do
		mount -o remount,bind,ro "$hierarchy"
	done
}

configure() {
	openssl genrsa -out accounts.key 2048 2>/dev/null
	echo 'admin-test-token,admin,1,"system:masters"' >tokens.csv
	cat >kubeconfig <<YAML
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://127.0.0.1:16443", certificate-authority: $dir/certs/apiserver.crt}}]
users: [{name: test, user: {token: admin-test-token}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
YAML

	# With --rootless, runc goes on when it can't make a cgroup.
	printf '#!/bin/sh\nexec "%s" --rootless=true "$@"\n' "$programs/runc" >runc
	chmod +x runc
	# This only makes the node Ready: pods on the host's network run no plugin.
	echo '{"cniVersion": "0.3.1", "name": "none", "plugins": [{"type": "loopback"}]}' >cni/10.conflist
	cat >containerd.toml <<TOML
version = 2
root = "$dir/containerd"
state = "/run/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs", "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.devmapper", "io.containerd.snapshotter.v1.zfs"]
[grpc]
address = "$dir/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "nyl.test/pause:1"
stream_server_address = "127.0.0.1"
restrict_oom_score_adj = true
disable_cgroup = true
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
conf_dir = "$dir/cni"
bin_dir = "$dir/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {BinaryName = "$dir/runc"}
TOML

	# Its port asks for no credential, and is on this namespace's loopback only.
	cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
healthzPort: 0
readOnlyPort: 0
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix://$dir/containerd.sock
volumePluginDir: $dir/volume-plugins
resolvConf: ""
protectKernelDefaults: true
makeIPTablesUtilChains: false
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
failCgroupV1: false
oomScoreAdj: $(cat /proc/self/oom_score_adj)
maxOpenFiles: $(ulimit -Hn)
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
nodeStatusUpdateFrequency: 1s
YAML
}

# A test may kill the kubelet, which then starts again.
keep_kubelet() {
	while :; do
		kubelet --config kubelet.yaml --kubeconfig kubeconfig --root-dir /var/lib/kubelet --cert-dir "$dir/kubelet-certs" \
			--hostname-override localhost --node-ip 192.0.2.1 &
		echo $! >kubelet.pid
		wait $! || sleep .5
	done
}

api_is_ready() {
	curl --silent --fail --cacert certs/apiserver.crt --header 'Authorization: Bearer admin-test-token' \
		https://127.0.0.1:16443/readyz >/dev/null
}

node_is_ready() {
	[ "$(kubectl get node localhost --output 'jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints}' 2>/dev/null)" = True ] &&
		kubectl get serviceaccount/default configmap/kube-root-ca.crt >/dev/null 2>&1
}

isolate
configure
etcd --data-dir etcd --listen-client-urls http://127.0.0.1:12379 --advertise-client-urls http://127.0.0.1:12379 \
	--listen-peer-urls http://127.0.0.1:12380 --initial-advertise-peer-urls http://127.0.0.1:12380 \
	--initial-cluster default=http://127.0.0.1:12380 >etcd.log 2>&1 &
containerd --config containerd.toml >containerd.log 2>&1 &
kube-apiserver --etcd-servers=http://127.0.0.1:12379 --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
	--endpoint-reconciler-type=none --secure-port=16443 --cert-dir=certs --token-auth-file=tokens.csv \
	--authorization-mode=RBAC --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key \
	--service-account-issuer=https://127.0.0.1:16443 --service-cluster-ip-range=10.0.0.0/24 \
	--kubelet-preferred-address-types=Hostname >apiserver.log 2>&1 &
until [ -S containerd.sock ] && api_is_ready; do sleep .2; done

kube-controller-manager --kubeconfig kubeconfig --secure-port=0 --leader-elect=false --root-ca-file certs/apiserver.crt \
	--controllers=job,deployment,replicaset,garbagecollector,serviceaccount,root-ca-cert-publisher,ttl-after-finished,nodelifecycle,podgc,namespace,resourcequota \
	>controllers.log 2>&1 &
kube-scheduler --kubeconfig kubeconfig --secure-port=0 --leader-elect=false >scheduler.log 2>&1 &
keep_kubelet >kubelet.log 2>&1 &
until node_is_ready; do sleep .5; done
touch ready

trap exit TERM
while :; do
	sleep 3600 &
	wait $! || :
done
