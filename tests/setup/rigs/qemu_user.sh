#!/usr/bin/env bash
# qemu_user.sh FILE: trixie's static qemu-aarch64. Older ones crash on ONNX Runtime.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf --one-file-system "$folder"' EXIT
unshare --mount mmdebstrap --mode=root --variant=extract --include=qemu-user \
  --keyring=/usr/share/keyrings/debian-archive-keyring.gpg trixie "$folder" http://deb.debian.org/debian
mv "$folder/usr/bin/qemu-aarch64" "$1"
