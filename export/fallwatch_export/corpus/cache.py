"""Results kept on disk between runs, keyed by content so that they cannot go stale."""

import dataclasses
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import joblib
import msgspec

from fallwatch import _native
from fallwatch.errors import InputError
from fallwatch_export.cache_folder import cache_folder
from fallwatch_export.corpus.labels import Clip


def memory() -> joblib.Memory:
    return joblib.Memory(cache_folder("joblib").parent, verbose=0)


def key_of(value: Any) -> str:
    """Identifies a value, in which a Path stands for its content and a module for its source."""
    return hashlib.sha256(repr(_by_content(value)).encode()).hexdigest()


def cached[**Arguments, Result](
    *code: ModuleType,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Keeps a function's results under FALLWATCH_CACHE.

    The key is the function's own file, the modules or packages in `code`, the C kernels, and the
    arguments, of which a Path stands for its file's content.
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @functools.cache
        def version() -> list[str]:
            files = [Path(inspect.getfile(function))]
            files += [file for module in (*code, _native) for file in _source_files(module)]
            return [inspect.getsource(function), *map(file_digest, files)]

        @functools.wraps(function)
        def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            key = key_of([version(), args, kwargs])
            recall = memory().cache(_compute, ignore=["compute"])
            return recall(key, lambda: function(*args, **kwargs))

        return wrapper

    return decorate


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's content."""
    try:
        status = path.stat()
        return _digest(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


@functools.cache
def _digest(path: Path, *_unless_changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _compute[Result](key: str, compute: Callable[[], Result]) -> Result:
    return compute()


def _source_files(module: ModuleType) -> list[Path]:
    file = Path(inspect.getfile(module))
    return sorted(file.parent.glob("*.py")) if file.name == "__init__.py" else [file]


def _by_content(value: Any) -> Any:
    """Plain data whose repr identifies `value`."""
    match value:
        case None | str() | int() | float():
            return value
        case Clip():
            names = value.source.parent.name, value.path.name
            return _by_content([value.path, value.spans, value.group, names])
        case Path():
            return file_digest(value)
        case ModuleType():
            return _by_content(_source_files(value))
        case list() | tuple():
            return [_by_content(item) for item in value]
        case dict():
            return _by_content(list(value.items()))
        case msgspec.Struct():
            return [type(value).__name__, _by_content(msgspec.structs.asdict(value))]
        case _ if dataclasses.is_dataclass(value):
            fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
            return [type(value).__name__, _by_content(fields)]
    return joblib.hash(value)
