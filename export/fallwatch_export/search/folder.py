"""The recordings under a folder, and what tells that one has changed."""

import os
from pathlib import Path

from fallwatch.errors import InputError

Stamp = tuple[int, int]  # size, and the time of the last change in nanoseconds

SUFFIXES = frozenset(
    b"3g2 3gp aac ac3 aif aifc aiff amr ape asf au avi caf dv flac flv m2ts m4a m4b m4v mka mkv"
    b" mov mp2 mp3 mp4 mpeg mpg mts mxf oga ogg ogv opus qt ts vob w64 wav webm wma wmv wv".split()
)


def recordings_in(folder: Path) -> tuple[dict[bytes, Stamp], list[str]]:
    """By name within the folder, and the faults met. Links to folders and hidden names are passed.

    Names are bytes, since a file's need not be text.
    """
    found, faults = {}, []
    root, waiting = os.fsencode(folder) + b"/", [b""]
    while waiting:
        prefix = waiting.pop()
        try:
            entries = list(os.scandir(root + prefix))
        except OSError as error:
            faults.append(f"{folder / os.fsdecode(prefix)}: {error.strerror}")
            if not prefix:
                raise InputError(faults[-1]) from None
            continue
        for entry in entries:
            name = entry.name
            try:
                if name.startswith(b"."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(prefix + name + b"/")
                elif name.rpartition(b".")[2].lower() in SUFFIXES and entry.is_file():
                    status = entry.stat()
                    found[prefix + name] = status.st_size, status.st_mtime_ns
            except OSError as error:
                faults.append(f"{os.fsdecode(entry.path)}: {error.strerror}")
    return found, faults
