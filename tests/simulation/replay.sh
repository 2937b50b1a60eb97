#!/usr/bin/env bash
# replay.sh PROGRAM
# Tests that a seed gives the same trace each time, and that another seed gives another.
set -euo pipefail

readonly program=$1 first=${TABLECAST_TEST_SEED:-1}

# Each run has a directory of its own. The last line has a digest of every thread's turns and every
# frame that was sent.
trace() { "$program" "$1" --trace | sed 's/tablecast-[[:alnum:]]\{6\}/DIRECTORY/g'; }

previous=
for seed in "$first" $((first + 1)) $((first + 2)); do
  once=$(trace "$seed")
  again=$(trace "$seed")
  diff <(echo "$once") <(echo "$again")
  digest=$(grep -o 'trace=[0-9a-f]*' <<<"$once")
  [[ $digest != "$previous" ]]
  previous=$digest
  echo "seed $seed: $(wc -l <<<"$once") lines and $digest, twice"
done
