"""Fixtures for every test. What a machine lacks skips a test, except in CI, where it fails."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def _missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings that docs/data.md describes."""
    folder = Path(os.environ.get("FALLWATCH_DATA") or ROOT.parent / "shared" / "data").resolve()
    if not (folder / "falls" / "labels.csv").is_file():
        _missing(f"no recordings in {folder}; set FALLWATCH_DATA")
    return folder


@pytest.fixture(scope="session")
def needs_program():
    """`needs_program(name)` gives the program's path."""
    search = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin"])
    return lambda name: shutil.which(name, path=search) or _missing(f"{name} is not installed")


@pytest.fixture(scope="session")
def needs_module():
    """`needs_module(name)` imports a module that may not build everywhere, such as pyaudio."""

    def load(name):
        if importlib.util.find_spec(name) is None:
            _missing(f"the Python module {name} is not installed")
        return importlib.import_module(name)

    return load


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FALLWATCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
