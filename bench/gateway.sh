#!/usr/bin/env bash
# usage: bench/gateway.sh [SECONDS]
#
# Measures the Tables gateway beside the Azurite emulator: point reads and inserts of 1 KiB entities
# over 64 connections, for SECONDS (10) each. tablecast syncs each write to disk; Azurite does not.
# The stores go under TMPDIR. TABLECAST names a program to measure instead of building one.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
readonly root seconds=${1:-10} connections=64 partitions=64 rows=32
readonly azurite_version=3.37.0
readonly azurite_dir=$root/.cache/azurite-$azurite_version
readonly azurite=$azurite_dir/node_modules/.bin/azurite-table
readonly account=benchmark

fail() {
  echo "gateway.sh: $*" >&2
  exit 1
}

install_tools() {
  "$root/dev" install curl node openssl wrk
  [[ -n ${TABLECAST:-} ]] || "$root/dev" build tablecast_cli
  [[ -x $azurite ]] ||
    npm install --prefix "$azurite_dir" --ignore-scripts --no-audit --no-fund --loglevel=error \
      "azurite@$azurite_version" >&2
}

account_sas() {
  local expiry hex_key signature
  expiry=$(date --utc --date '+2 days' +%F)
  hex_key=$(base64 --decode <<<"$key" | od -An -v -tx1 | tr -d ' \n')
  signature=$(printf '%s\n' "$account" rwacu t co '' "$expiry" '' '' 2019-02-02 |
    openssl dgst -sha256 -mac HMAC -macopt "hexkey:$hex_key" -binary | base64 |
    sed 's/+/%2B/g; s,/,%2F,g; s/=/%3D/g')
  echo "sv=2019-02-02&ss=t&srt=co&sp=rwacu&se=$expiry&sig=$signature"
}

run_tablecast() {
  exec "${TABLECAST:-$root/build/bin/tablecast}" --store "$scratch/tablecast" \
    serve --http 127.0.0.1:0 --account "$account" --key-file "$scratch/key"
}

# Azurite does not say which port it took, so a free one is found for it.
run_azurite() {
  local port
  port=$(node -e 'const probe = net.createServer().listen(0, "127.0.0.1", () => {
    console.log(String(probe.address().port));
    probe.close();
  })')
  mkdir "$scratch/azurite"
  AZURITE_ACCOUNTS=$account:$key exec "$azurite" --disableTelemetry --silent \
    --tableHost 127.0.0.1 --tablePort "$port" --location "$scratch/azurite"
}

# Sets server and endpoint.
start_server() {
  local log=$scratch/$1.log address
  : >"$log"
  "run_$1" >>"$log" 2>&1 &
  server=$!
  for _ in {1..600}; do
    if address=$(grep -m 1 -oP '(TableEndpoint=http://|started on )\K127\.0\.0\.1:\d+' "$log"); then
      endpoint=http://$address/$account
      return
    fi
    kill -0 "$server" 2>/dev/null || break
    sleep 0.1
  done
  fail "$1 did not start: $(<"$log")"
}

stop_server() {
  [[ -n $server ]] || return 0
  kill "$server" 2>/dev/null || true
  wait "$server" || true
  server=
}

send() {
  curl --silent --show-error --fail --fail-early --noproxy '*' --request "$1" --data "$3" \
    --header 'Content-Type: application/json' --header 'Accept: application/json;odata=nometadata' \
    "$endpoint/$2?$sas" >/dev/null
}

measure() {
  local name=$1 workload=$2 rate median tail failures
  read -r _ rate median tail failures < <(
    wrk --threads 1 --connections "$connections" --duration "${seconds}s" --timeout 30s \
      --script "$root/bench/gateway.lua" "$endpoint/${workload}s" \
      -- "$workload" "$sas" "$payload" "$partitions" "$rows" | grep '^result ')
  print_row "$name" "$workload" "$rate" "$median" "$tail" "$failures"
  ((failures == 0 && rate > 0)) || fail "$name failed requests, so its figures mean nothing"
  rates[$name-$workload]=$rate
}

print_row() { printf '%-10s %-8s %10s %8s %8s %8s\n' "$@"; }

[[ $seconds =~ ^[1-9][0-9]*$ ]] || fail "usage: bench/gateway.sh [SECONDS]"
install_tools

server=
scratch=$(mktemp -d)
trap 'stop_server; rm -rf "$scratch"' EXIT
key=$(openssl rand 64 | base64 --wrap 0)
echo "$key" >"$scratch/key"
sas=$(account_sas)
payload=$(openssl rand 768 | base64 --wrap 0)
declare -A rates

print_row server workload 'a second' 'p50 ms' 'p99 ms' failures
for name in tablecast azurite; do
  start_server "$name"
  send POST Tables '{"TableName":"reads"}'
  send POST Tables '{"TableName":"inserts"}'
  # curl expands the ranges.
  send PUT "reads(PartitionKey='p[1-$partitions]',RowKey='[1-$rows]')" "{\"payload\":\"$payload\"}"
  measure "$name" read
  measure "$name" insert
  stop_server
done

for workload in read insert; do
  tenths=$((10 * ${rates[tablecast-$workload]} / ${rates[azurite-$workload]}))
  echo "${workload}s: $((tenths / 10)).$((tenths % 10)) times Azurite's rate"
done
