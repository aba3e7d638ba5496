"""A bundle's arrays and nets by name, checked as they are taken."""

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from fallwatch.errors import InputError

# Arrays are stored as `<name>.npy`; bytes under their name, which ends in `.onnx` or `.tflite`.
Files = dict[str, NDArray[Any] | bytes]


def nest(prefix: str, files: Files) -> Files:
    """Names `files` so that `Tables.under(prefix)` finds them."""
    return {f"{prefix}.{name}": content for name, content in files.items()}


class Tables:
    def __init__(
        self, files: Mapping[str, NDArray[Any] | bytes], origin: str = "model", prefix: str = ""
    ) -> None:
        self._files = files
        self._origin = origin
        self._prefix = prefix

    @property
    def files(self) -> Files:
        """Unchecked, and by their full names: what `save_bundle` takes."""
        return dict(self._files)

    def under(self, prefix: str) -> "Tables":
        return Tables(self._files, self._origin, f"{self._prefix}{prefix}.")

    def array[Scalar: np.generic](
        self, name: str, dtype: type[Scalar], shape: tuple[int | None, ...]
    ) -> NDArray[Scalar]:
        """A contiguous, finite array of this type and shape; None stands for any length."""
        table = self._files.get(self._prefix + name)
        if not isinstance(table, np.ndarray):
            self.refuse(name, "the table is missing")
        if table.dtype != dtype:
            self.refuse(name, f"holds {table.dtype}, not {np.dtype(dtype)}")
        if table.ndim != len(shape) or any(
            wanted not in (None, length) for wanted, length in zip(shape, table.shape, strict=True)
        ):
            self.refuse(name, f"has shape {table.shape}, not {str(shape).replace('None', 'any')}")
        if table.dtype.kind == "f" and not np.isfinite(table).all():
            self.refuse(name, "holds a value that is not finite")
        return np.ascontiguousarray(table)

    def net(self, name: str) -> bytes:
        content = self._files.get(self._prefix + name)
        if not isinstance(content, bytes):
            self.refuse(name, "the net is missing")
        return content

    def refuse(self, name: str, cause: str) -> NoReturn:
        raise InputError(f"{self._origin}: {self._prefix}{name}: {cause}")
