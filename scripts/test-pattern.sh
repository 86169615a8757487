#!/bin/sh
# Usage: scripts/test-pattern.sh NAME...
#
# Prints the pattern with which `go test -run` picks these end-to-end tests. A name
# is a Go test's, or a script's as AREA/NAME. A name that matches nothing is an
# error here, since Go would let it pass.
set -eu
cd "$(dirname "$0")/../test/e2e"

pattern=
for name; do
	if [ -f "testdata/$name.txtar" ]; then
		part="^TestScripts\$/^${name%/*}\$/^${name#*/}\$"
	elif grep -qF "func $name(t " ./*_test.go; then
		part="^$name\$"
	else
		echo "$name is neither a test nor a script of test/e2e" >&2
		exit 1
	fi
	pattern="${pattern:+$pattern|}$part"
done
echo "$pattern"
