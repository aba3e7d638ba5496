#!/usr/bin/env bash
# with_devices.sh FOLDER ROOT: the amd64 ROOT, with a full kernel, libcamera and picamera2.
set -euo pipefail
root=$1
rm -rf --one-file-system "$root.partial"
cp -a "$2" "$root.partial"
cp "${PIP_CERT:-/etc/ssl/certs/ca-certificates.crt}" "$root.partial/root/trusted.pem"
echo "deb http://deb.debian.org/debian trixie-backports main" >>"$root.partial/etc/apt/sources.list"
unshare --mount bash -ec 'mount -t proc none "$1/proc"; mount --rbind /dev "$1/dev"; chroot "$1" bash -e' \
  - "$root.partial" <<'END'
export DEBIAN_FRONTEND=noninteractive {PIP_CERT,REQUESTS_CA_BUNDLE}=/root/trusted.pem LC_ALL=C.UTF-8
install() { apt-get -qq install --no-install-recommends "$@" </dev/null; }
apt-get -qq update
install udev e2fsprogs linux-image-amd64 python3-prctl python3-libarchive-c
install -t trixie-backports python3-libcamera libcamera-ipa
pip install --quiet --break-system-packages picamera2
apt-get clean
END
mv "$root.partial" "$root"
