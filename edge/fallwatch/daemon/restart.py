"""Starts the daemon afresh in the same process, which is how new settings take effect."""

import contextlib
import os
import sys
import time
from typing import NoReturn

# Carries to the next start the reason why the settings could not be run.
CONFIG_FAULT = "FALLWATCH_CONFIG_FAULT"
CHILDREN_SECONDS = 2


def restart(config_fault: str = "") -> NoReturn:
    # Killed children hold the devices until they are gone, and nobody else would reap them.
    deadline = time.monotonic() + CHILDREN_SECONDS
    with contextlib.suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                time.sleep(0.01)
    environment = {**os.environ, CONFIG_FAULT: config_fault}
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)
