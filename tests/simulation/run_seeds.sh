#!/usr/bin/env bash
# run_seeds.sh PROGRAM SECONDS FAULTS
# Runs one seed after another, from TABLECAST_TEST_SEED, until it has spent that long and injected
# that many faults. Stops at the first breach. JOBS seeds run at a time.
set -euo pipefail

readonly program=$1 seconds=$2 faults=$3 jobs=${JOBS:-1}
seed=${TABLECAST_TEST_SEED:-1}
summaries=$(mktemp)
trap 'rm -f "$summaries"' EXIT

run_seed() {
  local output
  if output=$("$program" "$1" 2>&1); then
    echo "$output" >>"$summaries"
  else
    printf '%s\nTo see what led to it: %s %s --trace\n' "$output" "$program" "$1"
    return 1
  fi
}

total() { awk -v RS='[ \n]' -F= -v name="$1" '$1 == name { sum += $2 } END { print sum + 0 }' "$summaries"; }

status=0 running=0
while ((status == 0 && (SECONDS < seconds || $(total faults) < faults))); do
  run_seed "$seed" &
  seed=$((seed + 1))
  if ((++running == jobs)); then
    wait -n || status=1
    running=$((running - 1))
  fi
done
while ((running-- > 0)); do wait -n || status=1; done

echo "$(wc -l <"$summaries") seeds passed in $SECONDS s. In all, they had:"
for name in $(grep -o '[a-z_]*=' "$summaries" | tr -d = | sort -u | grep -vx 'seed\|trace'); do
  echo "  $name: $(total "$name")"
done
exit "$status"
