"""A model's folder in a zip file, as a laptop's "Compress" makes it."""

import contextlib
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from fallwatch.errors import InputError
from fallwatch.models.bundle import MANIFEST

LARGEST_BYTES = 64 << 20
MOST_FILES = 1000
# The others cannot be unpacked a little at a time.
METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


@contextlib.contextmanager
def unpacked(archive: Path) -> Iterator[Path]:
    """The files that lie beside the one manifest. No folder named in the archive is used."""
    # Not in /tmp, which is in memory on a Pi.
    with tempfile.TemporaryDirectory(dir=archive.parent) as folder:
        try:
            with zipfile.ZipFile(archive) as opened:
                for name, entry in _model_files(opened).items():
                    with opened.open(entry) as source, Path(folder, name).open("wb") as target:
                        shutil.copyfileobj(source, target)
        except FileNotFoundError:
            raise InputError("nothing has been uploaded") from None
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError):
            raise InputError("not a zip file, or a damaged or locked one") from None
        except OSError as error:
            raise InputError(f"the upload cannot be unpacked: {error.strerror}") from None
        try:
            yield Path(folder)
        except InputError as error:
            message = str(error).replace(f"{folder}/", "").replace(f"{folder}: ", "")
            raise InputError(message) from None


def _model_files(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    entries = {
        PurePosixPath(entry.filename.replace("\\", "/")): entry
        for entry in archive.infolist()
        if not entry.filename.endswith(("/", "\\"))
    }
    manifests = [path for path in entries if path.name == MANIFEST]
    if len(manifests) != 1:
        raise InputError(f"the zip file must hold one {MANIFEST}, and holds {len(manifests)}")
    files = {
        path.name: entry
        for path, entry in entries.items()
        if path.parent == manifests[0].parent and not path.name.startswith(".")
    }
    if len(files) > MOST_FILES or sum(each.file_size for each in files.values()) > LARGEST_BYTES:
        raise InputError(f"more than {MOST_FILES} files or {LARGEST_BYTES >> 20} MiB when unpacked")
    if any(entry.compress_type not in METHODS for entry in files.values()):
        raise InputError("the zip file needs the usual compression, Deflate")
    return files
