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

PRESENT_AND_OF_A_FILE = np.uint64(1 << 63 | 1 << 61)


def pss_alone_mib(pids: Sequence[int]) -> list[float]:
    held = {pid: _pages_of_files(pid) for pid in pids}
    users = Counter(page for pages in held.values() for page in pages)
    return [
        _anonymous_mib(pid) + sum(1 / users[page] for page in pages) * mmap.PAGESIZE / 2**20
        for pid, pages in held.items()
    ]


def _anonymous_mib(pid: int) -> float:
    with contextlib.suppress(OSError, IndexError):  # it has ended
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        return int(rollup.split("Pss_Anon:")[1].split()[0]) / 1024
    return 0.0


def _pages_of_files(pid: int) -> set[tuple[str, int]]:
    pages = set()
    with contextlib.suppress(OSError), Path(f"/proc/{pid}/pagemap").open("rb", 0) as pagemap:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, access, offset, device, inode, *_ = line.split()
            first, last = (int(edge, 16) // mmap.PAGESIZE for edge in span.split("-"))
            if "r" not in access:
                continue
            pagemap.seek(8 * first)
            entries = np.frombuffer(pagemap.read(8 * (last - first)), np.uint64)
            resident = entries & PRESENT_AND_OF_A_FILE == PRESENT_AND_OF_A_FILE
            places = np.flatnonzero(resident) + int(offset, 16) // mmap.PAGESIZE
            pages |= {(f"{device} {inode}", place) for place in places.tolist()}
    return pages
