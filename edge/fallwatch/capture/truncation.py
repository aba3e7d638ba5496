"""Notices a file that was cut short, in the formats that FFmpeg reads without complaint."""

from pathlib import Path
from typing import BinaryIO

# A recorder that writes WAV to a pipe leaves a huge number in place of the size.
RIFF_SIZE_UNKNOWN = 0x7FFF0000
OGG_PAGE, LARGEST_OGG_PAGE, OGG_LAST_PAGE_FLAG = b"OggS\0", 65307, 4


def is_cut_short(path: Path, size: int) -> bool:
    with path.open("rb") as file:
        header = file.read(8)
        if header.startswith(b"RIFF"):
            stated = int.from_bytes(header[4:], "little")
            return size < 0.99 * stated and stated < RIFF_SIZE_UNKNOWN
        return header.startswith(OGG_PAGE) and not _has_last_page(file, size)


def _has_last_page(file: BinaryIO, size: int) -> bool:
    file.seek(max(size - LARGEST_OGG_PAGE, 0))
    after_mark = file.read().rpartition(OGG_PAGE)[2]
    return bool(after_mark and after_mark[0] & OGG_LAST_PAGE_FLAG)
