"""A daemon in a process of its own."""

import contextlib
import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from http.client import HTTPException
from pathlib import Path

from support.servers import DIRECT
from support.waiting import free_port, wait_until

TOKEN = "a-token-for-the-tests"
FALLWATCH = [sys.executable, "-m", "fallwatch"]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(str(value) if isinstance(value, Path) else value)


def children_of(pid):
    found = []
    with contextlib.suppress(OSError):  # the process has ended
        for task in list(Path(f"/proc/{pid}/task").iterdir()):
            with contextlib.suppress(OSError):  # or this thread has
                found += map(int, (task / "children").read_text().split())
    return found


class Sensor(contextlib.AbstractContextManager):
    """Scripted, or `fallwatch run --replay`. `prefix` is a command to run it under."""

    def __init__(self, folder, replay=None, devices=False, env=None, prefix=(), **settings):
        self.folder, self.port, self.process = folder, free_port(), None
        self.config = folder / "fallwatch.toml"
        path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path[1:]])
        self.env = {**os.environ, "PYTHONPATH": path, **(env or {})}
        defaults = {
            "name": "Kitchen",
            "state_dir": "state",
            "confirm_seconds": 0.3,
            "speaker": {"enabled": False},
            "web": {"host": "127.0.0.1", "port": self.port, "token": TOKEN},
        }
        self.config.write_text(
            "".join(f"{k} = {toml(v)}\n" for k, v in (defaults | settings).items())
        )
        (folder / "script").touch()
        scripted = [sys.executable, "-m", "support.scripted", folder] + ["devices"] * devices
        real = [*FALLWATCH, "run", "--config", self.config, "--replay", replay]
        self.command = [*prefix, *(real if replay else scripted)]

    def start(self, wait=True):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=self.env)
        if wait:
            self.wait_for(watching=True)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def __exit__(self, *_):
        if self.process:
            self.kill()
            print(self.log)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def id(self):
        return self.status()["sensor_id"]

    def lines(self, name):
        """What the scripted detector or devices have logged."""
        file = self.folder / name
        return file.read_text().splitlines() if file.exists() else []

    def detect(self, order):
        """A label, a dict of Status fields, "throw" or "hang"."""
        with (self.folder / "script").open("a") as script:
            script.write(json.dumps(order) + "\n")

    def api(self, path, body=None, token=TOKEN):
        """(HTTP status, JSON)"""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {} if token is None else {"Authorization": f"Bearer {token}"}
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}/api/v1/{path}", data, headers
        )
        try:
            with DIRECT.open(request, timeout=20) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as error:
            with error:
                return error.code, json.load(error)

    def status(self):
        assert self.process.poll() is None, self.log
        try:
            return self.api("status")[1]
        except (OSError, HTTPException):
            return {}

    def incidents(self):
        return [(each["state"], each["by"]) for each in self.status().get("incidents", ())]

    def wait_for(self, **fields):
        wait_until(lambda: fields.items() <= self.status().items())

    def run(self, *arguments):
        """Another fallwatch command, with this sensor's config."""
        command = [*FALLWATCH, *arguments, "--config", self.config]
        return subprocess.run(command, capture_output=True, text=True, env=self.env, timeout=120)

    def forker(self):
        return next(pid for pid in children_of(self.process.pid) if children_of(pid))

    def children(self):
        """Those that do jobs, whether the daemon or its forker started them."""
        return [leaf for pid in children_of(self.process.pid) for leaf in children_of(pid) or [pid]]
