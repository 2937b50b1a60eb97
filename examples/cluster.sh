#!/usr/bin/env bash
# Runs three members of etcd and three nodes on loopback until SIGINT or SIGTERM, and then stops them
# cleanly.
#
# usage: cluster.sh PROGRAM DIRECTORY [PORT]
#
# The nodes listen on PORT (4242) and the next two, the first one's gateway on PORT+3, and etcd on
# PORT+4 to PORT+6 for clients and the next three for its peers. The data stays in DIRECTORY for the
# next run. Backups can go to DIRECTORY/backups. It is for trying things out: this etcd admits every
# local user.
set -euo pipefail

program=$1
directory=$2
port=${3:-4242}
etcd_urls=
peers=
for number in 1 2 3; do
  etcd_urls+=${etcd_urls:+,}http://127.0.0.1:$((port + 3 + number))
  peers+=${peers:+,}etcd$number=http://127.0.0.1:$((port + 6 + number))
done
declare -A process_of
started=()

# Last first, so that each node can still give up its lease.
stop() {
  trap '' INT TERM
  local i
  for ((i = ${#started[@]} - 1; i >= 0; --i)); do
    kill "${started[i]}" 2>/dev/null || true
    wait "${started[i]}" || true
  done
}
trap stop EXIT
trap 'exit 0' INT TERM

# usage: start NAME COMMAND...
start() {
  local log=$directory/$1.log
  : >"$log"
  # In a session of its own, so that Ctrl-C reaches only this script.
  setsid "${@:2}" >>"$log" 2>&1 &
  started+=($!)
  process_of[$1]=$!
}

# usage: await NAME READY_TEXT
await() {
  local name
  until grep -q "$2" "$directory/$1.log"; do
    # A member of etcd would wait for ever for others that have failed.
    for name in "${!process_of[@]}"; do
      kill -0 "${process_of[$name]}" 2>/dev/null && continue
      echo "cluster: $name did not start: $(tail -n 1 "$directory/$name.log")" >&2
      exit 1
    done
    sleep 0.05
  done
}

mkdir -p "$directory"
for number in 1 2 3; do
  url=http://127.0.0.1:$((port + 3 + number))
  peer_url=http://127.0.0.1:$((port + 6 + number))
  start "etcd$number" etcd --name "etcd$number" --data-dir "$directory/etcd$number" \
    --listen-client-urls "$url" --advertise-client-urls "$url" \
    --listen-peer-urls "$peer_url" --initial-advertise-peer-urls "$peer_url" \
    --initial-cluster "$peers" --auto-compaction-retention 1h --snapshot-count 1000
done
for number in 1 2 3; do await "etcd$number" 'ready to serve client requests'; done

gateway=(--http "127.0.0.1:$((port + 3))")
for number in 1 2 3; do
  start "node$number" "$program" --store "$directory/node$number" serve \
    --listen "127.0.0.1:$((port + number - 1))" --etcd "$etcd_urls" --node "node$number" \
    --allow-dir "$directory/backups" "${gateway[@]}"
  await "node$number" '^tcp://'
  gateway=()
done

# This mends an etcd that is new to the nodes, and otherwise does nothing.
"$program" --store "tcp://127.0.0.1:$port" cluster refound 2>"$directory/refound.log"

grep -hE '^(tcp://|DefaultEndpoints)' "$directory"/node[123].log
echo "cluster: $(grep -o 'the status page is at [^"]*' "$directory/node1.log")" >&2
echo "cluster: try '$program --store tcp://127.0.0.1:$port status'; Ctrl-C stops it" >&2
# Returns only once every process has ended, so that a node can be killed to see what happens.
wait
