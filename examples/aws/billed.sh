#!/bin/sh
# An advisory check: it objects to a unit that has a resource with a monthly fee.
set -eu
billed=$(grep -oE '"type":"aws_(secretsmanager_secret|nat_gateway|lb|db_instance)"' "$NYL_PLAN_JSON" | cut -d '"' -f 4 | sort -u)
if [ -n "$billed" ]; then
	echo "AWS bills these even while they are idle: $billed"
	exit 1
fi
echo "nothing here has a monthly fee"
