#!/usr/bin/env bash
# Runs a command where arm64 programs run, without changing the machine's own binfmt_misc.
# QEMU_AARCH64 names a static qemu-aarch64, version 10 or later. Needs root and Linux 6.7.
set -euo pipefail

if [[ $(uname -m) == aarch64 || (-z ${QEMU_AARCH64-} && -e /proc/sys/fs/binfmt_misc/qemu-aarch64) ]]; then
  exec unshare --mount "$@"
fi
: "${QEMU_AARCH64:?arm64 programs do not run here: install qemu-user-binfmt, or set QEMU_AARCH64}"

if [[ $1 != --inside ]]; then
  # Only a process outside a user namespace can map every id into it.
  unshare --user --mount bash -c \
    'until grep -q . /proc/self/uid_map; do sleep 0.05; done; exec "$@"' - "$0" --inside "$@" &
  until [[ $(readlink /proc/$!/ns/user) != "$(readlink /proc/$$/ns/user)" ]]; do sleep 0.05; done
  echo "0 0 65536" >/proc/$!/gid_map
  echo "0 0 65536" >/proc/$!/uid_map
  wait $!
  exit
fi

shift
magic='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
echo ":qemu-aarch64:M::$magic:$mask:$(realpath "$QEMU_AARCH64"):F" >/proc/sys/fs/binfmt_misc/register
# The default CPU has pointer authentication, which is very slow to emulate. This is a Pi 4's.
export QEMU_CPU=cortex-a72
exec "$@"
