#!/bin/sh
# Usage: images.sh NAME...
#
# Puts images into the cluster of scripts/cluster.sh, as nyl.test/NAME:1. They
# are made of this machine's programs, so that no registry is needed.
#
#   pause    busybox alone
#   worker   busybox, git, nyl and cue in /bin, tofu and terraform in
#            /usr/local/bin, and a mirror of the random, local and null providers
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd -P)
images=$NYL_CLUSTER_DIR/images
mkdir -p "$images"
cd "$images"

# Copies a program to a path of the layer, with the loader and libraries that it needs.
add_program() {
	install -D "$1" "layer/$2"
	add_libraries "$1"
}

add_libraries() {
	for library in $(ldd "$1" 2>/dev/null | grep -o '/[^ ]*'); do
		[ -e "layer/$library" ] || install -D "$library" "layer/$library"
	done
}

fill_shell() {
	add_program "$(command -v busybox)" bin/busybox
	for applet in $(busybox --list); do
		[ -e "layer/bin/$applet" ] || ln -s busybox "layer/bin/$applet"
	done
	mkdir -m 1777 layer/tmp
	mkdir layer/etc layer/root
	printf 'root:x:0:0::/root:/bin/sh\nnyl:x:65532:65532::/home/nyl:/bin/sh\n' >layer/etc/passwd
}

# ldd does not name the loader of a program that needs no library, as the tools do. git brings it.
fill_tools() {
	add_program "$(command -v git)" bin/git
	helpers=$(git --exec-path)
	add_program "$helpers/git-remote-http" "$helpers/git-remote-http"
	for helper in git git-upload-pack git-receive-pack; do
		ln -s /bin/git "layer/$helpers/$helper"
	done
	mkdir -p layer/usr/share/git-core/templates
	add_program "$(command -v tofu)" usr/local/bin/tofu
	add_program "$(command -v terraform)" usr/local/bin/terraform

	mkdir -p layer/etc layer/usr/share/providers
	(cd "$root/.tools/mirror" && cp -a --parents ./*/hashicorp/random ./*/hashicorp/local ./*/hashicorp/null "$images/layer/usr/share/providers")
	printf 'disable_checkpoint = true\nprovider_installation {\n  filesystem_mirror {\n    path = "/usr/share/providers"\n  }\n}\n' >layer/etc/cli.tfrc
}

fill_nyl() {
	add_program "$NYL_CLUSTER_DIR/bin/nyl" bin/nyl
	add_program "$NYL_CLUSTER_DIR/bin/cue" bin/cue
}

# Writes NAME.tar and NAME.sha256, unless they are there.
make_layer() {
	if [ -e "$1.sha256" ]; then return; fi
	rm -rf layer
	mkdir layer
	"fill_$1"
	tar -C layer --owner=0 --group=0 --mode=go+rX -cf "$1.tar" .
	rm -r layer
	openssl dgst -sha256 -r "$1.tar" | cut -c 1-64 >"$1.sha256"
}

# Takes a name, the entry point as JSON, and the layers.
import_image() {
	name=$1 entrypoint=$2
	shift 2
	digests='' names='' files=''
	for layer; do
		make_layer "$layer"
		digests="$digests,\"sha256:$(cat "$layer.sha256")\""
		names="$names,\"$layer.tar\""
		files="$files $layer.tar"
	done
	cat >config.json <<JSON
{"architecture": "$(go env GOARCH)", "os": "linux", "rootfs": {"type": "layers", "diff_ids": [${digests#,}]},
 "config": {"Entrypoint": $entrypoint,
  "Env": ["PATH=/usr/local/bin:/bin", "TF_CLI_CONFIG_FILE=/etc/cli.tfrc", "CHECKPOINT_DISABLE=1"]}}
JSON
	echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"nyl.test/$name:1\"], \"Layers\": [${names#,}]}]" >manifest.json
	# shellcheck disable=SC2086 # a list of words
	tar -cf - manifest.json config.json $files |
		ctr --address "$NYL_CLUSTER_DIR/containerd.sock" --namespace k8s.io images import - >/dev/null
}

umask 022
for image; do
	case $image in
	pause) import_image pause '["/bin/sleep", "inf"]' shell ;;
	worker)
		programs=$(cat "$NYL_CLUSTER_DIR"/bin/* | cksum)
		if [ -e imported ] && [ "$(cat imported)" = "$programs" ]; then continue; fi
		rm -f nyl.sha256
		import_image worker '["/bin/nyl"]' shell tools nyl
		echo "$programs" >imported
		;;
	esac
done
