"""`make image` on Debian arm64, laid out as Raspberry Pi OS is, and that image booted in QEMU."""

import hashlib
import json
import re
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from fallwatch.capture.signals import Block, Frame
from fallwatch.demo.scene import scene
from support.machine import BROKER, Machine
from support.media import write_media
from support.servers import Mosquitto, Subscriber
from support.visitor import PASSWORD, Visitor

pytestmark = pytest.mark.slow

BOOT_OFFSET, ROOT_OFFSET = 4 << 20, 68 << 20  # as rigs/debian_base.sh has them
SETTINGS = f'name = "Hall"\nconfirm_seconds = 2\n[mqtt]\nurl = "mqtt://me:kept-secret@{BROKER}"\n'
# The sensor starts only if its sandbox lets it open this board's GPIO chip, as a button needs.
REPLAY = """[Service]
ExecStartPre=+sh -c "chgrp gpio /dev/gpiochip0; chmod 660 /dev/gpiochip0"
ExecStartPre=sh -c "exec 3<>/dev/gpiochip0"
ExecStart=
ExecStart=/opt/fallwatch/bin/fallwatch run --replay /boot/firmware/fall.mkv
"""


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def on_boot_partition(image, tool, *arguments):
    return output_of(tool, "-i", f"{image}@@{BOOT_OFFSET}", *arguments)


@pytest.fixture(scope="module")
def built(rig, debian_root, source, needs_program):
    for program in ("qemu-system-aarch64", "mcopy", "sfdisk", "nc"):
        needs_program(program)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QEMU_AARCH64", str(rig("qemu-aarch64", "qemu_user.sh")))
        patch.setenv("XZ_OPT", "-0")
        root = debian_root("arm64")
        base = rig("arm64.img", "debian_base.sh", root)
        subprocess.run(["make", "image", f"BASE={base}"], cwd=source, check=True)
    folder = source / "dist"
    output_of("xz", "--decompress", "--keep", folder / "fallwatch.img.xz")
    return SimpleNamespace(root=root, folder=folder, image=folder / "fallwatch.img")


def test_the_manifest_describes_it_and_it_holds_no_keys(built):
    (system,) = json.loads((built.folder / "fallwatch-imager.json").read_text())["os_list"]
    with built.image.open("rb") as file:
        assert hashlib.file_digest(file, "sha256").hexdigest() == system["extract_sha256"]
    assert system["url"] == f"{built.image.as_uri()}.xz"

    def debugfs(request):
        return output_of("debugfs", "-R", request, f"{built.image}?offset={ROOT_OFFSET}")

    for folder in ("/etc/fallwatch", "/var/lib/fallwatch"):
        assert [row.split("/")[5] for row in debugfs(f"ls -p {folder}").split()] == [".", ".."]
    assert debugfs("cat /etc/machine-id") == ""
    assert {row.split(":")[1] for row in debugfs("cat /etc/shadow").split()} <= {"*", "!", "!*"}


def test_it_boots_imports_its_settings_alerts_and_resumes_after_a_power_cut(built, tmp_path):
    output_of("cp", "--sparse=always", built.image, card := tmp_path / "card.img")
    (tmp_path / "fallwatch.toml").write_text(SETTINGS)
    items = list(scene())
    write_media(
        tmp_path / "fall.mkv",
        pictures=[each.picture for each in items if isinstance(each, Frame)],
        sound=np.concatenate([each.samples for each in items if isinstance(each, Block)]),
    )
    on_boot_partition(card, "mcopy", tmp_path / "fallwatch.toml", tmp_path / "fall.mkv", "::")

    with Mosquitto(tmp_path) as broker, Subscriber(broker) as heard:
        with Machine("arm64", built.root, card, REPLAY, broker) as machine:
            machine.wait_until(lambda: "alarm" in heard.states())
        alarm = heard.on("incident")[-1]
        assert (alarm["sensor"], alarm["kind"], alarm["state"]) == ("Hall", "fall", "alarm")
        with card.open("rb") as file:
            assert b"kept-secret" not in file.read(ROOT_OFFSET)
        files = on_boot_partition(card, "mdir", "-b", "::").split()
        assert "::/fallwatch-imported.txt" in files and "::/fallwatch.toml" not in files
        code = re.search(r"code: (.*)", on_boot_partition(card, "mtype", "::fallwatch-code.txt"))[1]

        heard.messages.clear()
        # The unit is now as shipped, and there is no recording: only the card knows of the fall.
        with Machine("arm64", built.root, card, broker=broker) as machine:
            (resumed,) = machine.wait_until(lambda: heard.on("state"))[-1]["incidents"]
            assert (resumed["id"], resumed["state"]) == (alarm["id"], "alarm")
            machine.wait_until(lambda: "Started fallwatch.service" in machine.log)
            installer = Visitor(machine)
            assert installer.get("status")[0] == 401
            assert installer.post("access/claim", {"code": code, "password": PASSWORD})[0] == 200
            assert installer.post(f"incidents/{alarm['id']}/acknowledge")[0] == 200
            machine.wait_until(lambda: "acknowledged" in heard.states())
