#!/usr/bin/env bash
# Imports a file of real films, and holds the answers to queries against jq's reading of it.
#
# usage: check_movies.sh PROGRAM FILE
set -euo pipefail

program=$1
films=$2
skip() {
  echo "skipped: $1"
  exit 77
}
[[ -f $films ]] || skip "there is no $films"
command -v jq >/dev/null || skip "jq is not installed"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tc() { "$program" --store "$scratch/db" "$@"; }

# Compares the JSON on standard input with what a jq program picks from the file, in any order.
same_as() {
  jq -cS . | sort >"$scratch/actual"
  jq -cS "$1" "$films" | sort >"$scratch/expected"
  [[ -s $scratch/expected ]]
  diff "$scratch/expected" "$scratch/actual"
  echo "the same $(wc -l <"$scratch/actual") films"
}

tc import films "$films" --partition-key year --row-key title --escape-keys

tc query films --filter "year ge 2015 and startswith(title,'Star')" --select title,year \
  --format jsonl |
  same_as '.[] | select(.year >= 2015 and (.title | startswith("Star"))) | {title, year}'

tc query films --format jsonl |
  jq 'del(.PartitionKey, .RowKey, .Timestamp) | .cast |= fromjson | .genres |= fromjson' |
  same_as '.[] | with_entries(select(.value != null))'
