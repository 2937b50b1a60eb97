#!/usr/bin/env bash
# debian-root.sh RELEASE FOLDER COMMAND...
# Runs the command in a copy of this checkout, inside a bare Debian that it keeps in FOLDER. It needs
# root, debootstrap and rsync. Of this machine's files, the command sees only the checkout and
# ../shared/data.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
readonly root release=$1 system=$2
shift 2

# This file is written last, so a bootstrap that was cut short is run again.
readonly service_policy=$system/usr/sbin/policy-rc.d
if [[ ! -f $service_policy ]]; then
  debootstrap --variant=minbase "$release" "$system" >&2
  # Installing a server's package must not start the server.
  install /dev/stdin "$service_policy" <<<$'#!/bin/sh\nexit 101'
fi

cp /etc/hosts /etc/resolv.conf "$system/etc"
mkdir -p "$system/src/shared"
rsync --archive --delete --exclude '/build*' --exclude /.git "$root/" "$system/src/tablecast"
if [[ -d $root/../shared/data ]]; then
  rsync --archive --copy-links --delete "$root/../shared/data/" "$system/src/shared/data"
fi

# The mounts and the processes end with their namespaces, so FOLDER is always safe to delete.
# shellcheck disable=SC2016  # The inner shell expands them.
exec unshare --mount --pid --fork --kill-child sh -ec '
  mount --types proc proc "$0/proc"
  mount --rbind /dev "$0/dev"
  mount --rbind /sys "$0/sys"
  chroot "$0" "$@"' "$system" \
  env --ignore-environment --chdir /src/tablecast HOME=/root LANG=C.UTF-8 \
  PATH=/usr/sbin:/usr/bin "JOBS=${JOBS:-}" "CI=${CI:-}" "$@"
