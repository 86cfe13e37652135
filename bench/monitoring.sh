#!/usr/bin/env bash
# Measures what the UI and the event log cost. It runs the data workloads with both off and
# with both on, while something asks each second for what an open jobs page does.
# The ratios in the rows of "watched" are the result. Flags go to the harness.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
viewer=
trap '[ -z "$viewer" ] || kill "$viewer"; rm -rf "$work"' EXIT
go build -o "$work/" ./gen ./run ./iskra

contender() {
  printf '#!/bin/sh\nrm -rf "%s/events"\n%s exec "%s/iskra" "$@" 2>"%s/stderr"\n' "$work" "$2" "$work" "$work" >"$work/$1"
  chmod +x "$work/$1"
}
contender plain ""
contender watched "ISKRA_UI_ADDRESS=:0 ISKRA_EVENT_LOG_DIR='$work/events'"

view() {
  local log app
  while sleep 1; do
    [[ $(cat "$work/stderr" 2>/dev/null) =~ (http://[0-9.:]+)/\?token=([A-Z0-9]+) ]] || continue
    for log in "$work"/events/*.jsonl; do
      app=${BASH_REMATCH[1]}/api/v1/applications/$(basename "$log" .jsonl)
      curl -s -H "Authorization: Bearer ${BASH_REMATCH[2]}" "$app" "$app/jobs" "$app/stages" >/dev/null || true
    done
  done
}
view &
viewer=$!

"$work/run" -with "plain=$work/plain" -with "watched=$work/watched" -contenders plain,watched \
  -workloads wordcount,sort,aggregate,join,groupby,pagerank,kmeans -n 5 "$@" || { cat "$work/stderr" >&2; exit 1; }
