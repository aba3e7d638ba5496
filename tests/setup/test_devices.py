"""The hardened unit still reaches its devices: kernel drivers on emulated hardware, in QEMU."""

import json
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import pytest

from support.container import install_offline
from support.machine import Machine
from support.sensor import TOKEN
from support.visitor import BEARER, Visitor

pytestmark = pytest.mark.slow

RIGS = Path(__file__).parent / "rigs"
FILES = {
    "etc/fallwatch/fallwatch.toml": f"""
        microphone.device = "Intel"
        speaker.device = "USB"
        camera.source = "/dev/video0"
        buttons.help.device = "/dev/input/by-path/button"
        web.token = "{TOKEN}"
    """,
    "etc/modules-load.d/rig.conf": "vivid\n",
    "etc/modprobe.d/rig.conf": "options vivid n_devs=1 node_types=1\n",
    # The groups are those of Raspberry Pi OS. Only the unit keeps the service from /dev/fuse.
    "etc/udev/rules.d/99-rig.rules": """
        SUBSYSTEM=="dma_heap", GROUP="video", MODE="0660", SYMLINK+="dma_heap/vidbuf_cached"
        KERNEL=="udmabuf", GROUP="video", MODE="0660"
        KERNEL=="event*", SUBSYSTEMS=="usb", SYMLINK+="input/by-path/button"
    """,
    "usr/share/libcamera/pipeline/virtual/virtual.yaml": """
        "Virtual0":
          supported_formats:
          - {width: 320, height: 240, frame_rates: [10, 30]}
          test_pattern: "bars"
          location: "Front"
          model: "Virtual"
    """,
}
WAV_HEADER_WORDS = 22
ALLOWED = ["/dev/dma_heap/system", "/dev/media0"]
DROP_IN = f"""[Unit]
Wants=systemd-udev-settle.service
After=systemd-udev-settle.service
[Service]
DeviceAllow=/dev/udmabuf rw
ExecStartPre=-/opt/fallwatch/bin/python /opt/probe.py {" ".join(ALLOWED)} /dev/fuse
"""
HARDWARE = (
    "-audiodev none,id=quiet -device ich9-intel-hda -device hda-micro,audiodev=quiet"
    " -audiodev wav,id=room,path={heard} -device qemu-xhci -device usb-audio,audiodev=room"
    " -device usb-kbd"
)


@pytest.fixture(scope="module")
def guest(rig, debian_root, wheels, source, needs_program, tmp_path_factory):
    needs_program("qemu-system-x86_64")
    original = rig("devices", "with_devices.sh", debian_root("amd64"))
    folder = tmp_path_factory.mktemp("devices")
    subprocess.run(["cp", "-a", original, root := folder / "root"], check=True)
    install_offline(root, source, wheels)
    shutil.copy(RIGS / "probe.py", root / "opt")
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(text))
    subprocess.run([RIGS / "debian_base.sh", folder / "card.img", root], check=True)
    shutil.rmtree(root)
    hardware = HARDWARE.format(heard=folder / "heard.wav")
    with Machine("amd64", original, folder / "card.img", DROP_IN, options=hardware) as machine:
        machine.wait_until(lambda: "Started fallwatch.service" in machine.log)
        yield machine, folder / "heard.wav"


@pytest.fixture
def probed(guest):
    return json.loads(re.search(r"probe: (.*)", guest[0].log)[1])


def test_a_real_picamera2_gives_pictures(probed):
    assert probed["cameras"][0] == "picamera"
    assert probed["shapes"] == [[120, 160]] * 5
    # The luma of the eight colour bars, by BT.601.
    assert probed["row"] == pytest.approx([235, 210, 170, 145, 106, 81, 41, 16], abs=2)


def test_the_sandbox_lets_through_a_pis_devices_and_no_others(probed):
    assert probed["opens"] == {
        **dict.fromkeys(ALLOWED, "opens"),
        "/dev/fuse": "Operation not permitted",
    }


def test_the_daemon_hears_sees_speaks_and_feels_its_button(guest):
    machine, heard = guest

    def status():
        return Visitor(machine, BEARER).get("status")[1]

    def loud_samples():
        return (np.fromfile(heard, np.int16)[WAV_HEADER_WORDS:] > 1000).sum()

    # QEMU's microphone gives zeros. One that could not be read would be "absent".
    machine.wait_until(lambda: (status()["hearing"], status()["seeing"]) == ("silent", "ok"))
    assert loud_samples() == 0
    machine.order("sendkey ret")
    (incident,) = machine.wait_until(lambda: status()["incidents"])
    assert (incident["kind"], incident["state"]) == ("help", "alarm")
    machine.wait_until(lambda: loud_samples() > 5000)
