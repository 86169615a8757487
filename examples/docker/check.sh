#!/bin/sh
# Usage: check.sh URL FILE. Exits 0 if URL serves FILE, and 2, for drift, if not.
curl --fail --silent --show-error --noproxy '*' --retry 5 --retry-delay 1 --retry-connrefused "$1" | cmp - "$2" || exit 2
echo "$1 serves $2"
