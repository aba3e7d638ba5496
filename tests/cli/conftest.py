"""A small corpus of made-up sounds, and a model trained on it through the command line."""

import contextlib
import io
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from fallwatch.cli import main
from support.media import write_media

RATE = 16_000
RECIPE = """
fall_labels = ["Thud"]
[hearing]
hmm = { mixtures = 2, iterations = 2, decoding = { lag = 50, weights = { sound = 0.2 } } }
labels.classes = { "<b>bell" = ["chime"] }
"""


def run_command(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["fallwatch", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return SimpleNamespace(status=stop.value.code, out=out.getvalue(), err=err.getvalue())


def record(path, seed, events):
    """Nine seconds of hiss with a rumble or a chime of 0.8 s at each (time, kind)."""
    random = np.random.default_rng(seed)
    sound = random.normal(0, 0.003, 9 * RATE)
    length = round(0.8 * RATE)
    for time, kind in events:
        rumble = np.convolve(random.normal(0, 0.04, length), np.hanning(60), "same")
        chime = 0.2 * np.sin(2 * np.pi * random.uniform(2900, 3100) * np.arange(length) / RATE)
        sound[round(time * RATE) :][:length] += rumble if kind == "thud" else chime
    return write_media(path, sound=sound)


@pytest.fixture(scope="session")
def fallwatch():
    return run_command


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """`labels` has two rooms to train on, `unseen` a third; each has 4 falls and a quiet clip."""
    folder = tmp_path_factory.mktemp("corpus")
    rows = {}
    for number, room in enumerate(["hall", "den", "attic"]):
        record(folder / f"{room}-quiet.wav", 100 + number, [])
        rows[room] = f"{room}-quiet.wav,0,9,background,{room}\n"
        for take in range(4):
            events = [(2 + take / 4, "chime"), (6, "thud")]
            record(folder / f"{room}-{take}.wav", 10 * number + take, events)
            rows[room] += "".join(
                f"{room}-{take}.wav,{t},{t + 0.8},{kind},{room}\n" for t, kind in events
            )
    header = "file,start,end,label,group\n"
    (folder / "labels.csv").write_text(header + rows["hall"] + rows["den"])
    (folder / "unseen.csv").write_text(header + rows["attic"])
    (folder / "recipe.toml").write_text(RECIPE)
    return SimpleNamespace(
        folder=folder,
        labels=folder / "labels.csv",
        unseen=folder / "unseen.csv",
        recipe=folder / "recipe.toml",
    )


@pytest.fixture(scope="session")
def model(corpus):
    done = run_command(
        "train", corpus.labels, "--recipe", corpus.recipe, "--out", corpus.folder / "model"
    )
    assert done.status == 0, done.err
    return corpus.folder / "model"
