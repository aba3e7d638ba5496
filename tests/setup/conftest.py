"""Debian systems for the slow tests. Each is built once, and kept under FALLWATCH_RIGS."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from support.container import run_online

ROOT = Path(__file__).parents[2]
RIGS = Path(__file__).parent / "rigs"
# What each needs beyond rigs/debian_root.sh's own list.
PACKAGES = {
    "amd64": "avahi-utils,espeak-ng,iproute2,python3-pyaudio",
    "arm64": "udev,e2fsprogs,linux-image-cloud-arm64",
}


@pytest.fixture(scope="session")
def rigs(needs_program):
    if os.geteuid() != 0 or platform.machine() != "x86_64":
        pytest.skip("these rigs need root on an x86-64 machine")
    needs_program("mmdebstrap")
    folder = Path(os.environ.get("FALLWATCH_RIGS", "~/.cache/fallwatch/rigs")).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture(scope="session")
def rig(rigs):
    """`rig(name, script, ...)` gives what a script of rigs/ has made."""

    def make(name, script, *arguments):
        if not (rigs / name).exists():
            # In a session of its own, since mmdebstrap signals its whole group when it fails.
            command = [RIGS / script, rigs / name, *arguments]
            subprocess.run(command, check=True, start_new_session=True)
        return rigs / name

    return make


@pytest.fixture(scope="session")
def debian_root(rig):
    def root(architecture):
        return rig(architecture, "debian_root.sh", architecture, PACKAGES[architecture])

    return root


@pytest.fixture(scope="session")
def wheels(rigs, debian_root, needs_program):
    """Lets the installer run in an amd64 system that has no network."""
    needs_program("systemd-nspawn")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    names = [*project["build-system"]["requires"], *project["project"]["dependencies"], "gpiozero"]
    folder = rigs / f"wheels-{hashlib.sha256(repr(names).encode()).hexdigest()[:8]}"
    if not folder.exists():
        (partial := rigs / "wheels.partial").mkdir(exist_ok=True)
        download = f"pip download -qd /mnt {shlex.join(names)}"
        run_online(debian_root("amd64"), download, f"--bind={partial}:/mnt")
        partial.rename(folder)
    return folder


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the project, which a test may spoil."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("edge", "export", "native", "systemd"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE", "Makefile"):
        shutil.copy(ROOT / name, folder)
    return folder
