"""Brings an index up to date with its folder, reading only what has changed."""

import contextlib
import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fallwatch.errors import InputError
from fallwatch_export.search.folder import Stamp, recordings_in
from fallwatch_export.search.index import Entries, open_index
from fallwatch_export.search.views import View

CLIPS_PER_BATCH = 100


class Indexed(NamedTuple):
    names: list[bytes]  # of the recordings that have the view's senses
    vectors: np.ndarray
    lacking: int  # how many do not
    faults: list[str]


def updated(
    folder: Path,
    index_path: Path,
    view: View,
    workers: Callable[[], contextlib.AbstractContextManager[None]],
) -> Indexed:
    """Each batch is stored as it is done, so a run that is cut off loses little."""
    present, faults = recordings_in(folder)
    length = view.size * np.dtype("<f4").itemsize
    with open_index(index_path, view.name) as index:
        entries, stale = {}, []
        for name, stamp, vector in index.entries():
            if present.get(name) == stamp and len(vector) in (0, length):
                entries[name] = vector
            else:
                stale.append(name)
        # An empty or unreadable folder may be a disk that is not mounted today.
        if stale and present and not faults:
            index.remove(stale)
        if len(entries) < len(present):
            from fallwatch_export.spread import in_batches

            new = sorted((name, present[name]) for name in present.keys() - entries.keys())
            read = functools.partial(_read, folder.absolute(), view)
            with workers():
                for done, failed in in_batches(read, new, "indexing", CLIPS_PER_BATCH):
                    index.add(done)
                    entries |= {name: vector for name, (_, vector) in done.items()}
                    faults += failed
    names = [name for name, vector in entries.items() if vector]
    vectors = np.frombuffer(b"".join(entries.values()), "<f4")
    return Indexed(names, vectors.reshape(len(names), view.size), len(entries) - len(names), faults)


def _read(
    folder: Path, view: View, files: Sequence[tuple[bytes, Stamp]]
) -> tuple[Entries, list[str]]:
    from fallwatch.capture.files import probe

    read, done, faults = view.reader(), {}, []
    for name, stamp in files:
        path = folder / os.fsdecode(name)
        try:
            usable = set(view.senses) <= set(probe(path).senses)
            done[name] = stamp, read(path).astype("<f4").tobytes() if usable else b""
        except InputError as error:
            faults.append(str(error))
    return done, faults
