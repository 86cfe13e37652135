#!/usr/bin/env bash
# Runs s3scan against an S3 server of its own, on loopback. Flags go to s3scan.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
dir=$(mktemp -d)
trap '"$root/rigs/s3.sh" down "$dir/server"; rm -rf "$dir"' EXIT
go build -C "$root" -o "$dir/" ./bench/s3scan

# Only the rig's endpoint and keys may be found: no profile, no role, no instance metadata.
unset "${!AWS_@}"
export AWS_CONFIG_FILE=$dir/absent AWS_SHARED_CREDENTIALS_FILE=$dir/absent AWS_EC2_METADATA_DISABLED=true
variables=$("$root/rigs/s3.sh" up "$dir/server")
eval "$variables"

"$dir/s3scan" "$@"
