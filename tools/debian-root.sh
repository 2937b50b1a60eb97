#!/usr/bin/env bash
# debian-root.sh RELEASE FOLDER COMMAND...
# Runs the command in a copy of this checkout, inside a bare Debian that it keeps in FOLDER. It needs
# root, debootstrap and rsync. ../shared/data is copied too. It is not a sandbox: the command runs as
# root, with this machine's devices and network.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
readonly root release=$1 system=$2
shift 2

# Mounts and processes end with their namespaces, so FOLDER is always safe to delete.
readonly in_namespaces=(unshare --mount --pid --fork --kill-child)

if [[ ! -d $system ]]; then
  # debootstrap cannot resume, so it works in a folder that is renamed once it is whole.
  rm -rf "$system.partial"
  "${in_namespaces[@]}" debootstrap --variant=minbase "$release" "$system.partial" >&2
  # Installing a server's package must not start the server.
  install /dev/stdin "$system.partial/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'
  mv "$system.partial" "$system"
fi

cp --remove-destination /etc/hosts /etc/resolv.conf "$system/etc"
mkdir -p "$system/src/shared"
rsync --archive --delete --exclude '/build*' --exclude /.git "$root/" "$system/src/tablecast"
if [[ -d $root/../shared/data ]]; then
  rsync --archive --copy-links --delete "$root/../shared/data/" "$system/src/shared/data"
fi

# shellcheck disable=SC2016  # The inner shell expands them.
exec "${in_namespaces[@]}" sh -ec '
  mount --types proc proc "$0/proc"
  mount --rbind /dev "$0/dev"
  mount --rbind /sys "$0/sys"
  chroot "$0" "$@"' "$system" \
  env --ignore-environment --chdir /src/tablecast HOME=/root LANG=C.UTF-8 \
  PATH=/usr/sbin:/usr/bin "JOBS=${JOBS:-}" "CI=${CI:-}" "$@"
