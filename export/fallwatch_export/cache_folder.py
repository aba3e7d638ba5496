"""Where the workstation keeps what it can make again."""

import os
from pathlib import Path

from fallwatch.errors import InputError


def cache_folder(name: str) -> Path:
    """Made if it is missing."""
    root = Path(os.environ.get("FALLWATCH_CACHE") or "~/.cache/fallwatch").expanduser()
    try:
        (root / name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{root}: {error.strerror}; set FALLWATCH_CACHE to a folder") from None
    return (root / name).absolute()
