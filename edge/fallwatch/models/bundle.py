"""A model on disk: a folder of manifest.json, flat tables and nets. Nothing in it is executed."""

import hashlib
import io
import math
import os
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from fallwatch.errors import InputError
from fallwatch.models.identity import MANIFEST as MANIFEST
from fallwatch.models.identity import SHIPPED_MODEL as SHIPPED_MODEL
from fallwatch.models.manifest import FORMAT_VERSION, PURPOSES, Manifest, Task
from fallwatch.models.tables import Files, Tables

LARGEST_MANIFEST = 32 << 20
LARGEST_BUNDLE = 512 << 20


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    tables: Tables


class _AnyVersion(msgspec.Struct):
    """What the manifest of every format has."""

    format_version: int
    checksums: dict[str, str]
    manifest_checksum: str


def load_manifest(folder: str | os.PathLike[str], task: Task | None = None) -> Manifest:
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on a name it may not read)
        raise InputError(f"{folder}: no such model folder")
    manifest = _read_manifest(Path(folder) / MANIFEST)
    if task and manifest.task != task:
        raise InputError(
            f"{folder}: this model {PURPOSES[manifest.task]}, for `fallwatch {manifest.task}`;"
            f" this needs one that {PURPOSES[task]}"
        )
    return manifest


def load_bundle(folder: str | os.PathLike[str], task: Task = "detect") -> Bundle:
    """Checks the format and the checksums. Each part checks its own tables as it is built."""
    folder = Path(folder)
    manifest = load_manifest(folder, task)
    files: Files = {}
    room = LARGEST_BUNDLE
    for name, checksum in manifest.checksums.items():
        content = _read(folder / name, room)
        room -= len(content)
        if _checksum(content) != checksum:
            raise InputError(f"{folder / name}: damaged: its checksum is not the manifest's")
        is_table = name.endswith(".npy")
        files[name.removesuffix(".npy")] = _table(folder / name, content) if is_table else content
    return Bundle(manifest, Tables(files, str(folder)))


def save_bundle(folder: str | os.PathLike[str], manifest: Manifest, files: Files) -> None:
    """Puts a whole bundle in `folder`, or leaves the folder as it was.

    A bundle already there is replaced. Files beside it that are not part of it are kept.
    """
    replaced = check_destination(folder)
    target = Path(folder).resolve()
    staging = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}")
    try:
        staging.mkdir(parents=True)
        try:
            _write(staging, manifest, files)
            load_bundle(staging, manifest.task)
            old = _swap(staging, target)
        except BaseException:
            shutil.rmtree(staging, ignore_errors=True)
            raise
        _clear_away(old, target, replaced)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from None


def check_destination(folder: str | os.PathLike[str]) -> set[str]:
    """Refuses a place that holds something other than a bundle; names the files to replace."""
    folder = Path(folder)
    try:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise InputError(f"{folder}: cannot be written: {existing} is not a writable folder")
        if not folder.exists() or not any(folder.iterdir()):
            return set()
        old = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=_AnyVersion)
    except (OSError, ValueError):
        raise InputError(f"{folder}: holds files and is not a model; name a new folder") from None
    return {MANIFEST, *old.checksums}


def _write(folder: Path, manifest: Manifest, files: Files) -> None:
    contents: dict[str, bytes] = {}
    for name, content in sorted(files.items()):
        if isinstance(content, bytes):
            contents[name] = content
        else:
            np.save(buffer := io.BytesIO(), np.asarray(content, order="C"), allow_pickle=False)
            contents[f"{name}.npy"] = buffer.getvalue()
    checksums = {name: _checksum(content) for name, content in contents.items()}
    text = msgspec.json.encode(msgspec.structs.replace(manifest, checksums=checksums))
    msgspec.json.decode(text, type=Manifest)  # before any name is used as a path
    fields = msgspec.json.decode(text)
    fields["manifest_checksum"] = _manifest_checksum(fields)
    contents[MANIFEST] = msgspec.json.format(msgspec.json.encode(fields), indent=1) + b"\n"
    for name, data in contents.items():
        with (folder / name).open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())


def _swap(staging: Path, target: Path) -> Path:
    """Returns where the folder that was at `target` now is."""
    target.mkdir(exist_ok=True)
    old = target.rename(f"{staging}.old")
    try:
        staging.rename(target)
    except BaseException:
        old.rename(target)
        raise
    return old


def _clear_away(old: Path, target: Path, replaced: set[str]) -> None:
    for path in list(old.iterdir()):
        if path.name in replaced or (target / path.name).exists():
            path.unlink()
        else:
            path.rename(target / path.name)
    old.rmdir()


def _read_manifest(path: Path) -> Manifest:
    text = _read(path, LARGEST_MANIFEST)
    try:
        fields = msgspec.json.decode(text, type=dict[str, Any])
        version = fields.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"{path}: format {version} is newer than the {FORMAT_VERSION} that this"
                " release reads; upgrade fallwatch"
            )
        if (task := fields.get("task", "detect")) not in get_args(Task):
            raise InputError(f"{path}: this release has no task {task!r}; upgrade fallwatch")
        stated = msgspec.convert(fields, _AnyVersion).manifest_checksum
        del fields["manifest_checksum"]
        if stated != _manifest_checksum(fields):
            raise InputError(f"{path}: damaged or edited: its own checksum does not match")
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: damaged: {error}") from None
    try:
        return msgspec.convert(fields, Manifest)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: intact, but this release cannot use it: {error}") from None


def _manifest_checksum(fields: dict[str, Any]) -> str:
    """One changed digit in a threshold would leave a sensor that looks well and misses falls."""
    return _checksum(msgspec.json.encode(fields, order="sorted"))


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read(path: Path, room: int) -> bytes:
    try:
        if path.is_symlink() or not path.is_file():
            raise InputError(f"{path}: missing from the model, or not a plain file")
        if path.stat().st_size > room:
            raise InputError(f"{path}: larger than the {room >> 20} MiB allowed")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _table(path: Path, content: bytes) -> NDArray[Any]:
    """Unlike np.load, this allocates no more than the file holds, whatever its header says."""
    stream = io.BytesIO(content)
    try:
        np.lib.format.read_magic(stream)
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(stream)
        if dtype.kind not in "biuf" or by_column:
            raise ValueError("not plain numbers in row order")
        if math.prod(shape) * dtype.itemsize != len(content) - stream.tell():
            raise ValueError(f"its size is not that of shape {shape}")
        return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape).copy()
    except (ValueError, TypeError, SyntaxError, TokenError) as error:
        raise InputError(f"{path}: not a table: {error}") from None
