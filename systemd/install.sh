#!/usr/bin/env bash
# Installs or upgrades fallwatch on Raspberry Pi OS Lite, 64-bit. Run it as root.
#   install.sh               install, or upgrade and keep the settings and the history
#   install.sh --uninstall   remove it, and keep the settings and the history
#   install.sh --purge       remove those too
set -euo pipefail
umask 022
export DEBIAN_FRONTEND=noninteractive

source=$(realpath "$(dirname "$0")/..")
current=/opt/fallwatch # a link to one of the releases
releases=/opt/fallwatch-releases
units=(fallwatch.service fallwatch-boot.service)
watchdog=/etc/systemd/system.conf.d/90-fallwatch.conf
journal=/etc/systemd/journald.conf.d/90-fallwatch.conf

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

# False while an image is being built.
booted() { [[ -d /run/systemd/system ]]; }

install_packages() {
  local packages=(avahi-daemon espeak-ng gcc libc6-dev python3-dev python3-pip python3-venv)
  packages+=(python3-numpy python3-pyaudio)
  if [[ -e /etc/rpi-issue ]]; then
    packages+=(python3-picamera2 python3-gpiozero python3-lgpio)
  fi
  local states
  # shellcheck disable=SC2016
  if ! states=$(dpkg-query -Wf '${db:Status-Status}\n' "${packages[@]}" 2>/dev/null) ||
    grep -qvx installed <<<"$states"; then
    echo "Installing system packages, which takes some minutes..."
    apt-get -qq update
    apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${packages[@]}" >/dev/null
  fi
}

# Beside the running release, so that a failure or a power cut here costs nothing.
build_release() {
  echo "Building fallwatch, which takes some minutes..."
  local numpy
  numpy=$(/usr/bin/python3 -c 'from importlib.metadata import version; print(version("numpy"))')
  mkdir "$scratch/source"
  tar -C "$source" -c --exclude=__pycache__ --exclude='*.so' --exclude='*.egg-info' \
    pyproject.toml setup.py README.md LICENSE edge export native | tar -C "$scratch/source" -x
  /usr/bin/python3 -m venv --system-site-packages --without-pip "$release"
  # picamera2 is built against apt's NumPy, so pip must not bring another.
  TMPDIR=$scratch "$release/bin/python" -m pip install --quiet --no-cache-dir --no-warn-conflicts \
    --disable-pip-version-check "$scratch/source[device]" "numpy==$numpy"
  sync
}

configure_system() {
  id fallwatch &>/dev/null || useradd --system --home-dir /var/lib/fallwatch \
    --shell /usr/sbin/nologin --user-group fallwatch
  # The unit does not start without its groups, and plain Debian lacks these.
  groupadd --system --force gpio
  groupadd --system --force input
  install -d -o fallwatch -g fallwatch -m 750 /etc/fallwatch
  install -d -o fallwatch -g fallwatch -m 700 /var/lib/fallwatch
  install -m 644 -t /etc/systemd/system "${units[@]/#/$source/systemd/}"
  install -D -m 644 "$source/systemd/watchdog.conf" "$watchdog"
  install -D -m 644 "$source/systemd/journal.conf" "$journal"
  ln -sfn "$current/bin/fallwatch" /usr/local/bin/fallwatch
  systemctl --quiet enable avahi-daemon.service fallwatch.service
}

switch_to() {
  ln -sfn "$1" "$current.new"
  mv -T "$current.new" "$current"
}

start() {
  systemctl daemon-reexec # arms the hardware watchdog
  systemctl restart systemd-journald.service
  systemctl start avahi-daemon.service
  systemctl stop fallwatch-boot.service
  systemctl restart fallwatch.service
}

install_or_upgrade() {
  [[ $(getconf LONG_BIT) == 64 ]] || fail "this needs the 64-bit Raspberry Pi OS"
  (($(cut -d. -f1 /etc/debian_version) >= 13)) ||
    fail "this needs Raspberry Pi OS 13 (trixie) or later"
  install_packages
  mkdir -p "$releases"
  # Not in /tmp, which is in memory.
  scratch=$(mktemp -d /var/tmp/fallwatch.XXXXXX)
  release=$(mktemp -d "$releases/XXXXXX")
  chmod 755 "$release"
  trap 'rm -rf "$scratch"; [[ $current -ef $release ]] || rm -rf "$release"' EXIT
  build_release
  configure_system
  local before
  before=$(readlink "$current" || true)
  switch_to "$release"
  if booted && ! start; then
    journalctl --unit=fallwatch.service --lines=10 --no-pager --output=cat >&2
    [[ -n $before ]] || fail "the sensor did not start"
    switch_to "$before"
    systemctl restart fallwatch.service
    fail "the new release did not start, so the old one is running again"
  fi
  find "$releases" -mindepth 1 -maxdepth 1 ! -samefile "$release" -exec rm -rf {} +
  if booted; then
    echo "fallwatch is running."
    fallwatch access
  fi
}

uninstall() {
  if booted; then systemctl stop "${units[@]}" 2>/dev/null || true; fi
  systemctl --quiet disable fallwatch.service 2>/dev/null || true
  rm -rf "${units[@]/#//etc/systemd/system/}" "$watchdog" "$journal" "$current" "$releases" \
    /usr/local/bin/fallwatch /etc/avahi/services/fallwatch.service /boot/firmware/fallwatch-code.txt
  if booted; then systemctl daemon-reexec; fi
  echo "fallwatch is removed. Nothing is watching this room now."
}

((EUID == 0)) || fail "run this with sudo"
case "$*" in
"") install_or_upgrade ;;
--uninstall)
  uninstall
  echo "Its settings and history are still in /etc/fallwatch and /var/lib/fallwatch."
  ;;
--purge)
  uninstall
  rm -rf /etc/fallwatch /var/lib/fallwatch
  if id fallwatch &>/dev/null; then userdel fallwatch; fi
  ;;
*) fail "the only options are --uninstall and --purge" ;;
esac
