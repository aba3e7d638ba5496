"""Files on the card's boot partition, the one part of it that any laptop can read and write."""

import os
import re
from pathlib import Path

from fallwatch.config import LARGEST_CONFIG_BYTES, Config
from fallwatch.config_file import ConfigFile, Tables, tables_of
from fallwatch.daemon.vetting import vet
from fallwatch.errors import InputError
from fallwatch.web.access import Access, spaced
from fallwatch.web.address import page_address

# Editors add an ending of their own, and laptops then hide it.
SETTINGS = re.compile(r"fallwatch(\.(toml|txt|rtf))+", re.IGNORECASE)
RESET = re.compile(r"fallwatch-reset(\.\w+)*", re.IGNORECASE)
ERROR_NOTE = "fallwatch-error.txt"
IMPORTED_NOTE = "fallwatch-imported.txt"
CODE_NOTE = "fallwatch-code.txt"
FIRST_UNPRIVILEGED_PORT = 1024


def import_settings(boot: Path, file: ConfigFile) -> None:
    """Each key or table in the dropped file replaces that of the sensor. The others stay."""
    if not (dropped := _matching(boot, SETTINGS)):
        (boot / ERROR_NOTE).unlink(missing_ok=True)
        return
    try:
        if len(dropped) > 1:
            raise InputError(f"there is both {dropped[0].name} and {dropped[1].name}; keep one")
        keys = _import(dropped[0], file)
    except InputError as error:
        (boot / IMPORTED_NOTE).unlink(missing_ok=True)
        _write_note(
            boot / ERROR_NOTE,
            f"{dropped[0].name} was NOT imported, and the sensor keeps its earlier settings.\n\n"
            f"{str(error).removeprefix(f'{file.path}: ')}\n\n"
            "Correct the file and start the sensor again. Its secrets stay here until then.",
        )
        raise
    _erase(dropped[0])
    (boot / ERROR_NOTE).unlink(missing_ok=True)
    _write_note(
        boot / IMPORTED_NOTE,
        f"{dropped[0].name} was imported, and then removed because it may hold secrets.\n"
        f"It set: {', '.join(keys) or 'nothing'}.",
    )


def offer_code(boot: Path, config: Config) -> None:
    """Obeys a request to reset the password, and leaves the code while the sensor is unclaimed."""
    access = Access(Path(config.state_dir))
    for request in _matching(boot, RESET):
        access.reset()
        _remove_for_good(request)
    if (code := access.code()) is None:
        (boot / CODE_NOTE).unlink(missing_ok=True)
    else:
        text = (
            f"Open {page_address(config.web)} and enter this code: {spaced(code)}\nIt works once."
        )
        _write_note(boot / CODE_NOTE, text)


def _import(path: Path, file: ConfigFile) -> list[str]:
    with path.open("rb") as opened:
        content = opened.read(LARGEST_CONFIG_BYTES + 1)
    if content.startswith(b"{\\rtf"):
        raise InputError(f"{path.name}: this is rich text; save it as plain text")
    given = tables_of(content, Path(path.name))
    present = file.working_tables()
    tables: Tables = present | given
    old, new = file.parse(present), file.parse(tables)
    if new.state_dir != old.state_dir:
        raise InputError(f"state_dir: the service can write only to {old.state_dir}")
    if new.web.port < FIRST_UNPRIVILEGED_PORT:
        raise InputError(f"web.port: the service needs {FIRST_UNPRIVILEGED_PORT} or higher")
    vet(new, old)
    file.write(tables)
    return list(given)


def _matching(boot: Path, name: re.Pattern[str]) -> list[Path]:
    return sorted(path for path in boot.iterdir() if name.fullmatch(path.name) and path.is_file())


def _erase(path: Path) -> None:
    """FAT leaves a deleted file's content in place, so it is overwritten too."""
    with path.open("r+b") as file:
        # Renamed first: after a power cut here, no file of zeros is taken for settings.
        erased = path.replace(path.with_name("fallwatch.erased"))
        file.write(bytes(erased.stat().st_size))
        file.flush()
        os.fsync(file.fileno())
    _remove_for_good(erased)


def _remove_for_good(path: Path) -> None:
    """Or it would be back after a power cut, and be obeyed again."""
    path.unlink()
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _write_note(path: Path, text: str) -> None:
    """Only if it differs: FAT takes a power cut badly, and the board boots from here."""
    content = f"{text}\n".replace("\n", "\r\n").encode()
    if not path.exists() or path.read_bytes() != content:
        with path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
