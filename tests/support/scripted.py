"""The real daemon, with a detector and devices that do as a test's files tell them.

python -m support.scripted FOLDER [devices]
"""

import json
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from fallwatch.detect.events import Condition, Event, Posture, Status


class ScriptedDetector:
    """Obeys the lines that are added to FOLDER/script, and logs to FOLDER/decided and /loud."""

    outline, fall_chance, usual_view = None, 0.0, None

    def __init__(self, folder):
        self._folder = folder
        self._script = (folder / "script").open()
        self._script.seek(0, 2)
        self._fed = {"hearing": -9.0, "seeing": -9.0}
        self._forced = {}
        self._now = 0.0

    @property
    def status(self):
        conditions = {
            name: Condition.OK if self._now - then < 2 else Condition.ABSENT
            for name, then in self._fed.items()
        }
        return replace(Status(**conditions), **self._forced)

    def feed(self, item):
        heard = hasattr(item, "samples")
        self._fed["hearing" if heard else "seeing"] = item.time
        if heard and abs(item.samples).max() > 0.1:
            self._log("loud")
        return self.advance(item.time)

    def advance(self, now):
        self._now = max(self._now, now)
        events = []
        for order in map(json.loads, self._script.readlines()):
            if order == "throw":
                raise RuntimeError("scripted")
            if order == "hang":
                time.sleep(1e6)
            if isinstance(order, dict):
                kinds = {"hearing": Condition, "seeing": Condition, "posture": Posture}
                kinds["last_activity"] = float
                self._forced |= {name: kinds[name](value) for name, value in order.items()}
            else:
                events.append(Event(now - 1, now, order, 0.9, now, ("sound", "video")))
                self._log("decided")
        return events

    def _log(self, name):
        with (self._folder / name).open("a") as file:
            print(time.monotonic(), file=file)


def load(folder, model, config):
    return ScriptedDetector(folder), config.senses


def device(folder, name):
    """Hangs for good once FOLDER/hang-NAME appears, and logs each start to FOLDER/NAME."""
    import numpy as np

    from fallwatch.capture.signals import Block, Frame

    with (folder / name).open("a") as file:
        print("opened", file=file)
    while not (hang := folder / f"hang-{name}").exists():
        time.sleep(0.1)
        if name == "camera":
            yield Frame(time.monotonic(), np.zeros((120, 160), np.uint8))
        else:
            yield Block(time.monotonic() - 0.1, np.zeros(1600, np.float32))
    hang.unlink()
    time.sleep(1e6)


def main(folder, real_devices):
    from fallwatch.cli.options import log_to_stderr
    from fallwatch.config_file import ConfigFile
    from fallwatch.daemon.jobs import Source, devices
    from fallwatch.daemon.loop import run_daemon

    file = ConfigFile(folder / "fallwatch.toml")
    config = file.load()
    sources = [
        each if real_devices else Source(each.name, partial(device, folder, each.name), each.sense)
        for each in devices(config)
    ]
    log_to_stderr()
    run_daemon(config, sources, partial(load, folder), config_file=file)


if __name__ == "__main__":
    from support import scripted  # under this name, children can unpickle what it holds

    scripted.main(Path(sys.argv[1]), "devices" in sys.argv[2:])
