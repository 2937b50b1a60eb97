# shellcheck shell=bash
# For a script whose first argument is the program under test. It gets a $scratch directory.

program=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# usage: expect STATUS WORDS ARGUMENTS...
expect() {
  local status=0 output
  output=$("$program" "${@:3}" 2>&1) || status=$?
  if [[ $status != "$1" || $output != *"$2"* ]]; then
    printf 'expected status %s and "%s", but got status %s and:\n%s\n' "$1" "$2" "$status" "$output"
    exit 1
  fi
}
