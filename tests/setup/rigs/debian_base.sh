#!/usr/bin/env bash
# debian_base.sh IMAGE ROOT: ROOT laid out as Raspberry Pi OS Lite is, with a FAT boot partition
# at /boot/firmware and then ext4. It takes its address from DHCP.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
image=$1 root=$2

mkdir -p "$root/boot/firmware"
cat >"$root/etc/fstab" <<END
PARTUUID=fa11a7c4-01 /boot/firmware vfat defaults 0 0
PARTUUID=fa11a7c4-02 / ext4 defaults,noatime 0 1
END
printf '[Match]\nType=ether\n[Network]\nDHCP=ipv4\n' >"$root/etc/systemd/network/80-wired.network"
ln -sf /usr/lib/systemd/system/systemd-networkd.service "$root/etc/systemd/system/multi-user.target.wants/"
echo raspberrypi >"$root/etc/hostname"
printf '127.0.0.1\tlocalhost\n127.0.1.1\traspberrypi\n' >"$root/etc/hosts"
: >"$root/etc/machine-id"

rm -f "$image.partial"
root_mib=$(($(du -sm "$root" | cut -f1) + 150))
truncate --size=$((4 + 64 + root_mib))M "$image.partial"
sfdisk --quiet "$image.partial" <<END
label-id: 0xfa11a7c4
start=4MiB, size=64MiB, type=c
start=68MiB, type=83
END
mformat -i "$image.partial@@4M" -F -T $((64 * 2048)) -v bootfs ::
mke2fs -q -t ext4 -L rootfs -d "$root" -E offset=$((68 << 20)) "$image.partial" "${root_mib}M"
mv "$image.partial" "$image"
