"""A small file system that can be filled or made read-only, in a mount namespace of its own."""

import contextlib
import subprocess
from pathlib import Path


class Card(contextlib.AbstractContextManager):
    """Only a command run under `prefix` sees it. `mounted` is False where that is not allowed."""

    def __init__(self, folder):
        folder.mkdir()
        self._folder = folder
        script = 'mount -t tmpfs -o size=8m card "$0" && echo mounted && exec cat'
        self._holder = subprocess.Popen(
            ["unshare", "-Urm", "sh", "-c", script, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.mounted = self._holder.stdout.readline() == b"mounted\n"
        self.prefix = ["nsenter", "--preserve-credentials", "-U", "-m", "-t", str(self._holder.pid)]
        self._filler = Path(f"/proc/{self._holder.pid}/root{folder}/filler")

    def fill(self):
        with self._filler.open("ab", buffering=0) as file, contextlib.suppress(OSError):
            while True:
                file.write(bytes(1 << 16))

    def empty(self):
        self._filler.unlink(missing_ok=True)

    def remount(self, mode):
        subprocess.run(
            [*self.prefix, "mount", "-o", f"remount,bind,{mode}", self._folder], check=True
        )

    def __exit__(self, *_):
        self._holder.communicate()
