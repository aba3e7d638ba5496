#!/usr/bin/env bash
# debian_root.sh FOLDER ARCH [PACKAGES]: Debian trixie, with what Raspberry Pi OS Lite also has.
set -euo pipefail
root=$1 arch=$2
packages=systemd-sysv,dbus,ca-certificates,avahi-daemon,gcc,libc6-dev,python3-dev,python3-pip
packages+=,python3-venv,python3-numpy${3:+,$3}
run=(unshare --mount)
[[ $arch != arm64 ]] || run=("$(dirname "$0")/../../../systemd/image/with-arm64.sh")

rm -rf "$root.partial"
# shellcheck disable=SC2016
"${run[@]}" mmdebstrap --mode=root --arch="$arch" --variant=apt --skip=check/qemu \
  --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
  --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' \
  --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --setup-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"' \
  --setup-hook='printf "MODULES=list\nCOMPRESS=gzip\nCOMPRESSLEVEL=1\n" >"$1/etc/initramfs-tools/conf.d/small"' \
  --setup-hook='printf "virtio_pci\nvirtio_blk\next4\n" >"$1/etc/initramfs-tools/modules"' \
  --include="$packages" trixie "$root.partial" http://deb.debian.org/debian
mv "$root.partial" "$root"
