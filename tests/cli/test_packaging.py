"""Installs the committed project as a user would, and runs it away from the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from support.media import write_media

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
TRAINING_LIBRARIES = {
    "torch",
    "scikit-learn",
    "scipy",
    "numba",
    "joblib",
    "pyroomacoustics",
    "onnx",
}


def run(*command, cwd, check=True):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def wheel(folder):
    """Built through the source distribution, which must therefore be complete too."""
    run("git", "clone", ROOT, "clone", cwd=folder)
    run(sys.executable, "-m", "build", "--outdir", "dist", "clone", cwd=folder)
    (built,) = folder.glob("dist/*.whl")
    tracked = run("git", "ls-files", "edge", "export", cwd=folder / "clone").stdout.splitlines()
    with zipfile.ZipFile(built) as archive:
        assert {name.partition("/")[2] for name in tracked} - set(archive.namelist()) == set()
    return built


def git_url(_):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_plain_install_detects_and_says_how_to_train(tmp_path, source, needs_program):
    needs_program("git")
    scripts = tmp_path / "venv/bin"
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run(scripts / "pip", "install", "--no-compile", source(tmp_path), cwd=tmp_path)
    installed = json.loads(run(scripts / "pip", "list", "--format=json", cwd=tmp_path).stdout)
    assert not TRAINING_LIBRARIES & {package["name"].lower() for package in installed}

    random = np.random.default_rng(0)
    pictures = random.integers(90, 160, (48, 64)) + random.integers(0, 8, (30, 48, 64))
    sound = random.normal(0, 0.01, 48_000)
    write_media(tmp_path / "room.mp4", sound=sound, pictures=pictures.astype(np.uint8))
    found = run(scripts / "fallwatch", "detect", "room.mp4", "--plot", "room.png", cwd=tmp_path)
    assert found.stdout.startswith("room.mp4") and not found.stderr
    assert (tmp_path / "room.png").read_bytes().startswith(b"\x89PNG")

    for command in (["train", "--out", "m"], ["evaluate"]):
        arguments = [*command, "labels.csv", "--recipe", "home"]
        refused = run(scripts / "fallwatch", *arguments, cwd=tmp_path, check=False)
        assert refused.returncode == 1
        assert refused.stderr.count("\n") == 1 and 'pip install ".[train]"' in refused.stderr
    arguments = ["search", ".", "--like", "room.mp4"]
    refused = run(scripts / "fallwatch", *arguments, cwd=tmp_path, check=False)
    assert refused.stderr.count("\n") == 1 and 'pip install ".[search]"' in refused.stderr
