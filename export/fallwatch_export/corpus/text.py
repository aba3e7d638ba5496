"""Reads a text file that a person wrote."""

from pathlib import Path

from fallwatch.errors import InputError


def read_text(path: Path, largest: int) -> str:
    try:
        if path.stat().st_size > largest:
            raise InputError(f"{path}: larger than the limit of {largest >> 20} MiB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line}: not UTF-8 text; save it as UTF-8") from None
