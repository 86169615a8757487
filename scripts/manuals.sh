#!/bin/sh
# Writes the shell completions and man pages that the packages carry into bin/share.
set -eu
cd "$(dirname "$0")/.."

make build
rm -rf bin/share
mkdir -p bin/share/completions bin/share/man
for shell in bash zsh fish; do
	bin/nyl completion "$shell" >"bin/share/completions/nyl.$shell"
done
bin/nyl docs man bin/share/man
gzip -9n bin/share/man/*.1
