#!/bin/sh
# Usage: assume-role.sh ACCOUNT [MOTO_URL]
#
# Prints short-lived credentials for one run of one unit. A plan gets the role
# nyl-read of the account, and an apply gets nyl-write.
set -eu
role="arn:aws:iam::$1:role/nyl-$NYL_ACCESS"
session="$NYL_ENVIRONMENT-$NYL_UNIT"

if [ $# -eq 1 ]; then
	exec aws sts assume-role --role-arn "$role" --role-session-name "$session" --output json \
		--query 'Credentials.{AWS_ACCESS_KEY_ID: AccessKeyId, AWS_SECRET_ACCESS_KEY: SecretAccessKey, AWS_SESSION_TOKEN: SessionToken}'
fi

answer=$(curl --disable --noproxy '*' --fail --silent --show-error --aws-sigv4 aws:amz:eu-west-1:sts --user any:any \
	--data Action=AssumeRole --data Version=2011-06-15 --data-urlencode "RoleArn=$role" --data-urlencode "RoleSessionName=$session" "$2")
field() {
	printf '%s' "$answer" | sed -n "s|.*<$1>\(.*\)</$1>.*|\1|p"
}
printf '{"AWS_ACCESS_KEY_ID": "%s", "AWS_SECRET_ACCESS_KEY": "%s", "AWS_SESSION_TOKEN": "%s"}\n' \
	"$(field AccessKeyId)" "$(field SecretAccessKey)" "$(field SessionToken)"
