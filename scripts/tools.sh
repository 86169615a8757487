#!/bin/sh
# Usage: scripts/tools.sh GROUP...
#
# Makes sure that the tools of each group are there. A program on PATH is used
# as it is, unless is_present says otherwise. Any other comes from conda-forge,
# into the ignored .tools folder:
#
#   .tools/packages/NAME=VERSION   one conda prefix for each package
#   .tools/bin                     links to their programs; put it last on PATH
#   .tools/oldest                  links to the oldest tofu and terraform that nyl supports
#   .tools/newest                  a link to the newest terraform that it supports
#   .tools/mirror                  the providers, as a filesystem mirror
set -eu

root=$(cd "$(dirname "$0")/.." && pwd -P)
tools=$root/.tools

# Prints what a group needs: programs, an exact version of one as oldest:NAME or
# newest:NAME, and providers as NAMESPACE/NAME. The AWS provider takes 1.3 GB.
needs() {
	case $1 in
	demo) echo tofu ;;
	test) echo tofu terraform terragrunt oldest:tofu newest:terraform sops conftest actionlint hashicorp/random hashicorp/local hashicorp/null ;;
	docker) echo tofu kreuzwerker/docker ;;
	aws) echo tofu moto_server hashicorp/aws hashicorp/random ;;
	oldest) needs test && echo oldest:terraform ;;
	integration) needs test && needs docker && needs aws && needs dist && echo gitea minio etcd kube-apiserver docker-buildx hashicorp/tls hashicorp/kubernetes ;;
	kubernetes) needs test && echo etcd kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl runc ;;
	lint) echo golangci-lint shellcheck ;;
	bench) needs aws && echo terragrunt ;;
	dist) echo goreleaser ;;
	*)
		echo "usage: $0 demo|test|docker|aws|oldest|integration|kubernetes|lint|bench|dist..." >&2
		exit 1
		;;
	esac
}

package_of() {
	case $1 in
	actionlint) echo actionlint=1.7.12 ;;
	conftest) echo conftest=0.68.0 ;;
	docker-buildx) echo docker-buildx=0.34.1 ;;
	etcd) echo etcd=3.4.16 ;;
	gitea) echo gitea=1.25.5 ;;
	golangci-lint) echo golangci-lint=2.12.2 ;;
	goreleaser) echo goreleaser=2.11.2 ;;
	kube-apiserver | kube-controller-manager | kube-scheduler | kubelet) echo kubernetes-server=1.34.3 ;;
	kubectl) echo kubernetes-client=1.34.3 ;;
	minio) echo minio-server=2025.01.20.14.49.07 ;;
	moto_server) echo moto=5.1.22 ;;
	runc) echo runc=1.4.1 ;;
	shellcheck) echo shellcheck=0.11.0 ;;
	sops) echo go-sops=3.13.1 ;;
	terraform | newest:terraform) echo terraform=1.15.5 ;;
	terragrunt) echo terragrunt=1.0.6 ;;
	tofu) echo opentofu=1.11.5 ;;
	oldest:terraform) echo terraform=1.5.7 ;;
	oldest:tofu) echo opentofu=1.9.1 ;;
	hashicorp/aws) echo terraform-provider-aws=6.46.0 ;;
	hashicorp/kubernetes) echo terraform-provider-kubernetes=3.1.0 ;;
	hashicorp/local) echo terraform-provider-local=2.9.0 ;;
	hashicorp/null) echo terraform-provider-null=3.3.0 ;;
	hashicorp/random) echo terraform-provider-random=3.9.0 ;;
	hashicorp/tls) echo terraform-provider-tls=4.3.0 ;;
	kreuzwerker/docker) echo terraform-provider-docker=4.2.0 ;;
	esac
}

# Prints the packages that a program needs and its own package leaves out.
companions_of() {
	case $1 in
	moto_server) echo flask flask-cors ;;
	esac
}

# Succeeds if the need is met: by PATH, or by .tools at the pinned version.
is_present() {
	package=$(package_of "$1")
	case $1 in
	*/*) [ -d "$tools/mirror/registry.opentofu.org/$1/${package#*=}" ] ;;
	*:*) is_linked "${1%:*}" "${1#*:}" "$package" ;;
	# pip installs this program even without the libraries that it needs, so one on PATH proves nothing.
	moto_server) is_linked bin "$1" "$package" ;;
	# The test cluster's programs must fit each other, and runc must do without cgroups.
	kube* | runc) is_linked bin "$1" "$package" ;;
	*)
		found=$(command -v "$1") && ! [ "$found" = "$tools/bin/$1" ] && return
		is_linked bin "$1" "$package"
		;;
	esac
}

# These two take a folder of .tools, a program, and its package.
is_linked() {
	[ -x "$tools/$1/$2" ] && [ "$(readlink "$tools/$1/$2")" = "../packages/$3/bin/$2" ]
}

link_program() {
	mkdir -p "$tools/$1"
	ln -sf "../packages/$3/bin/$2" "$tools/$1/$2"
}

# conda-forge files every provider under Terraform's host name and the namespace
# hashicorp. OpenTofu's copy goes last, since is_present looks for that one.
mirror_provider() {
	for host in registry.terraform.io registry.opentofu.org; do
		for binary in "$tools/packages/$2"/plugins/*/*/*/*/*/terraform-provider-*; do
			platform=$(basename "$(dirname "$binary")")
			folder=$tools/mirror/$host/$1/${2#*=}/$platform
			rm -rf "${tools:?}/mirror/$host/$1"
			mkdir -p "$folder"
			ln "$binary" "$folder/"
		done
	done
}

# Succeeds if another program has already brought this package.
is_fetched() {
	for link in "$tools"/bin/*; do
		if is_linked bin "${link##*/}" "$1"; then return; fi
	done
	return 1
}

install() {
	package=$(package_of "$1")
	prefix=$tools/packages/$package
	if ! is_fetched "$package"; then
		echo "installing $package from conda-forge into .tools" >&2
		rm -rf "$prefix"
		# shellcheck disable=SC2046 # a list of words
		"$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
			"$package" $(companions_of "$1") >&2
	fi
	case $1 in
	*/*) mirror_provider "$1" "$package" ;;
	*:*) link_program "${1%:*}" "${1#*:}" "$package" ;;
	*) link_program bin "$1" "$package" ;;
	esac
}

# The tests build this provider, and must not need the network for it.
case " $* " in
*" test "* | *" oldest "* | *" integration "* | *" kubernetes "*) (cd "$root/test/provider" && go mod download) ;;
esac

missing=
for group in "${@:-}"; do
	wanted=$(needs "$group")
	for need in $wanted; do
		case "$missing " in *" $need "*) continue ;; esac
		is_present "$need" || missing="$missing $need"
	done
done
[ -n "$missing" ] || exit 0

installer=$(command -v micromamba || command -v mamba || command -v conda) || {
	cat >&2 <<MESSAGE
missing:$missing
Install micromamba (https://mamba.readthedocs.io), mamba or conda and try again,
and these are fetched from conda-forge into .tools. A program that you put on
PATH yourself will do too.
MESSAGE
	exit 1
}
for need in $missing; do
	install "$need"
done
