"""A copy of a Debian root, booted by its own systemd, with no network but its own."""

import contextlib
import os
import subprocess
from pathlib import Path

from support.waiting import wait_until

NSPAWN = ["systemd-nspawn", "--quiet", "--register=no", "--keep-unit", "--link-journal=no"]
NSPAWN_ENV = {**os.environ, "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"}
INSTALL = "/source/systemd/install.sh"
OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "/wheels"}
PATH = "/usr/local/bin:/usr/sbin:/usr/bin"


def run_online(root, script, *options):
    """In `root`, not booted, and with the machine's network, for apt and pip."""
    command = [*NSPAWN, "--pipe", "--directory", root, "--resolv-conf=bind-host", *options]
    if certificates := os.environ.get("PIP_CERT"):
        command += [f"--bind-ro={certificates}:/run/pip.pem", "--setenv=PIP_CERT=/run/pip.pem"]
    command += ["--setenv=DEBIAN_FRONTEND=noninteractive", "bash", "-ec", script]
    subprocess.run(command, check=True, env=NSPAWN_ENV, stdin=subprocess.DEVNULL)


def install_offline(root, source, wheels):
    """As `make image` installs: in a system that is not booted."""
    settings = [f"--setenv={name}={value}" for name, value in OFFLINE.items()]
    run_online(root, INSTALL, "--private-network", *installer_binds(source, wheels), *settings)


def installer_binds(source, wheels):
    return f"--bind-ro={source}:/source", f"--bind-ro={wheels}:/wheels"


class Container(contextlib.AbstractContextManager):
    def __init__(self, original, root, *options):
        self.root = root
        subprocess.run(["cp", "-a", "--reflink=auto", original, root], check=True)
        (root / "etc/hostname").write_text("sensor\n")
        self._command = [*NSPAWN, "--boot", "--private-network", "--console=passive"]
        self._command += ["--directory", root, *options]

    def __enter__(self):
        self._nspawn = subprocess.Popen(self._command, env=NSPAWN_ENV, stdin=subprocess.DEVNULL)
        self._init = wait_until(self._find_init)
        wait_until(
            lambda: self.run("systemctl is-active multi-user.target", check=False).returncode == 0
        )
        return self

    def _find_init(self):
        assert self._nspawn.poll() is None
        pid = self._nspawn.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        with contextlib.suppress(OSError):
            return next(
                (c for c in children if Path(f"/proc/{c}/comm").read_text() == "systemd\n"), None
            )

    def run(self, script, check=True, **environment):
        command = ["nsenter", "--all", "--target", self._init, "bash", "-ec", script]
        environment |= {"PATH": PATH, "LC_ALL": "C.UTF-8"}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def __exit__(self, *_):
        print(self.run("journalctl --no-pager -u 'fallwatch*'", check=False).stdout)
        self._nspawn.terminate()
        self._nspawn.wait()
        subprocess.run(["rm", "-rf", "--one-file-system", self.root], check=True)
