#!/usr/bin/env bash
# Checks that a signal leaves no file of an import or an export behind.
#
# usage: check_signals.sh PROGRAM
set -euo pipefail

program=$(realpath "$1")
scratch=$(mktemp -d)
running=
trap '[[ -z $running ]] || kill -KILL "$running"; rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir out
export TMPDIR=$scratch/out

# Every row but the first is a duplicate. The reports of them overfill a pipe that nobody reads, so
# an import stands still while its file of rejects is open.
awk 'BEGIN { print "p,r"; while (n++ < 20000) print "a,b" }' >rows.csv
mkfifo unread
exec 3<>unread
import=(--store db import rows rows.csv --partition-key p --row-key r --rejects out/earlier.csv)
echo earlier >out/earlier.csv

has_draft() { [[ $(readlink "/proc/$running/fd/"* 2>/dev/null) == *"$scratch/out/"* ]]; }

# interrupt SIGNAL COMMAND...
interrupt() {
  # The shell would have a background job ignore SIGINT.
  env --default-signal "${@:2}" 2>unread &
  running=$!
  until has_draft; do
    kill -0 "$running"
    sleep 0.005
  done
  kill "-$1" "$running"
  local status=0
  wait "$running" 2>/dev/null || status=$?
  running=
  local left
  left=$(ls -A out; cat out/earlier.csv)
  if ((status != 128 + $(kill -l "$1"))) || [[ $left != $'earlier.csv\nearlier' ]]; then
    echo "after SIG$1, ${*:2} ended with $status and left: $left" >&2
    exit 1
  fi
}

# A store that was killed as it was made would only add noise.
"$program" --store db table create rows
for signal in INT TERM HUP KILL; do interrupt "$signal" "$program" "${import[@]}"; done

# Without /proc the draft needs a name, as on a file system that has no unnamed files. A sanitizer
# cannot run there.
without_proc=(unshare --map-root-user --mount sh -c 'mount -t tmpfs none /proc && exec "$@"' sh)
if "${without_proc[@]}" "$program" --store db export rows out/whole.csv; then
  rm out/whole.csv
  for signal in INT TERM HUP USR1; do
    interrupt "$signal" "${without_proc[@]}" "$program" "${import[@]}"
  done
else
  rm -f out/whole.csv
  echo "named drafts are not checked, since the program cannot run without /proc here"
fi

# A limit on the size of files ends an export with SIGXFSZ, in the middle of its writing.
awk 'BEGIN { print "p,r,text"; while (n++ < 200) printf "a,%d,x%09999d\n", n, 0 }' |
  "$program" --store db import large - --partition-key p --row-key r
for file in earlier.csv new.jsonl; do
  status=0
  prlimit --core=0 --fsize=1000000 "$program" --store db export large "out/$file" || status=$?
  ((status == 128 + $(kill -l XFSZ)))
  [[ $(ls -A out; cat out/earlier.csv) == $'earlier.csv\nearlier' ]]
done

# A file that is replaced keeps its mode.
chmod 640 out/earlier.csv
"$program" --store db export large out/earlier.csv
[[ $(ls -A out; stat -c %a out/earlier.csv; wc -l <out/earlier.csv) == $'earlier.csv\n640\n201' ]]
