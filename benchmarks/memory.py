"""The PSS that processes would have with the machine to themselves.

The kernel's own figure shares each library's pages with every other process that has it loaded,
the benchmark included, and so flatters.
"""

import contextlib
import mmap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

PRESENT, OF_A_FILE = np.uint64(1 << 63), np.uint64(1 << 61)


def pss_alone_mib(pids: Sequence[int]) -> list[float]:
    held = [_pages(pid) for pid in pids]
    users = Counter(page for _, shared in held for page in shared)
    pages = [private + sum(1 / users[page] for page in shared) for private, shared in held]
    return [count * mmap.PAGESIZE / 2**20 for count in pages]


def _pages(pid: int) -> tuple[int, set[tuple[str, int]]]:
    """How many resident pages are its own, and which are pages of files."""
    private, shared = 0, set()
    with contextlib.suppress(OSError), Path(f"/proc/{pid}/pagemap").open("rb", 0) as pagemap:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, access, offset, device, inode, *_ = line.split()
            first, last = (int(edge, 16) // mmap.PAGESIZE for edge in span.split("-"))
            if "r" not in access:
                continue
            pagemap.seek(8 * first)
            entries = np.frombuffer(pagemap.read(8 * (last - first)), np.uint64)
            present, of_a_file = entries & PRESENT > 0, entries & OF_A_FILE > 0
            private += np.count_nonzero(present & ~of_a_file)
            places = np.flatnonzero(present & of_a_file) + int(offset, 16) // mmap.PAGESIZE
            shared |= {(f"{device} {inode}", place) for place in places.tolist()}
    return private, shared
