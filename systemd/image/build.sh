#!/usr/bin/env bash
# build.sh BASE FOLDER: runs the installer inside a copy of BASE, a Raspberry Pi OS Lite .img or
# .img.xz, and writes FOLDER/fallwatch.img.xz and its manifest for Raspberry Pi Imager.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
here=$(realpath "$(dirname "$0")")
GROWTH=1200M

fail() {
  echo "build.sh: $*" >&2
  exit 1
}

[[ $# == 2 && -f $1 ]] || fail "name a Raspberry Pi OS Lite 64-bit image: make image BASE=FILE"
((EUID == 0)) || fail "run this with sudo"
for tool in sfdisk losetup e2fsck resize2fs mcopy xz python3; do
  command -v $tool >/dev/null || fail "$tool is missing: apt install fdisk e2fsprogs mtools xz-utils"
done
# Mounts made in a namespace of its own end with it, however it ends.
[[ -n ${FALLWATCH_UNSHARED-} ]] || FALLWATCH_UNSHARED=1 exec unshare --mount "$0" "$@"

base=$1 folder=$2
mkdir -p "$folder"
image=$(mktemp "$folder/partial.XXXXXX")
root=$(mktemp -d)
trap 'umount -qlR "$root" || true; rmdir "$root"; rm -f "$image" "$image.xz"' EXIT

start_of() { echo $((512 * $(partx --noheadings --output START --nr "$1" "$image"))); }

echo "Copying $base..."
case $base in
*.xz) xz --decompress --stdout "$base" >"$image" ;;
*) cp --sparse=always "$base" "$image" ;;
esac
types=$(partx --noheadings --output TYPE "$image" 2>/dev/null | xargs || true)
[[ $types == "0xc 0x83" ]] || fail "$base: not a FAT boot partition followed by a Linux one"
truncate --size=+$GROWTH "$image"
sfdisk --quiet --no-tell-kernel -N 2 "$image" <<<", +"
device=$(losetup --find --show --offset "$(start_of 2)" "$image")
{ e2fsck -fp "$device" && resize2fs "$device" && mount "$device" "$root"; } >/dev/null ||
  { losetup --detach "$device" && fail "$base: its root file system is damaged"; }
losetup --detach "$device" # takes effect once it is unmounted

mount -t proc none "$root/proc"
mount --rbind /dev "$root/dev"
mount -t tmpfs none "$root/run"
mount -t tmpfs none "$root/tmp"
mkdir "$root/tmp/source"
mount --bind -o ro "$here/../.." "$root/tmp/source"
mount --bind -o ro /etc/resolv.conf "$root/etc/resolv.conf"
# pip uses this machine's network, so it trusts what this machine trusts. The image keeps no copy.
cp "${PIP_CERT:-/etc/ssl/certs/ca-certificates.crt}" "$root/tmp/trusted.pem"
export {PIP_CERT,REQUESTS_CA_BUNDLE}=/tmp/trusted.pem
LC_ALL=C.UTF-8 "$here/with-arm64.sh" chroot "$root" \
  bash -ec '/tmp/source/systemd/install.sh; apt-get clean'

# Imager's own choice of name replaces this one.
echo fallwatch >"$root/etc/hostname"
sed -i 's/^127\.0\.1\.1\b.*/127.0.1.1\tfallwatch/' "$root/etc/hosts"
fstrim "$root"
umount -R "$root"
mcopy -o -i "$image@@$(start_of 1)" "$here/fallwatch-example.toml" ::

echo "Compressing..."
xz --threads=0 --keep "$image"
chmod 644 "$image.xz"
mv "$image.xz" "$folder/fallwatch.img.xz"
python3 "$here/manifest.py" "$image" "$folder/fallwatch.img.xz" >"$folder/fallwatch-imager.json"
echo "Wrote $folder/fallwatch.img.xz and $folder/fallwatch-imager.json."
