import json
import os
import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from fallwatch.config import Config
from fallwatch.daemon.fitness import fit_detector
from fallwatch.errors import InputError
from fallwatch.models.bundle import load_bundle
from fallwatch.tag import describe
from fallwatch.tag.tagger import Tagger
from fallwatch_export.search import update
from support.media import write_media
from support.sounds import hiss, over, rustle, thud, whistle

SOUNDS = {"thud": thud, "<b>whistle": whistle, "rustle": rustle}
RECIPE = """
[tagging]
examples = 40  # fewer than the clips, but more than a fold's

[[tagging.systems]]
name = "topics"
features = { kind = "mfcc", stack = 3 }
summary = { kind = "words", words = 40, nearest = 3, merge_to = 30, topics = 8 }
classifiers = [{ kind = "svm", kernel = "chi2" }, { kind = "neighbour" }]

[[tagging.systems]]
name = "gaussians"
features = { kind = "modulation" }
projection = { standardise = true, select = 0.9, components = 8, whiten = true }
summary = { kind = "supervector", mixtures = 2 }
classifiers = [{ kind = "svm", kernel = "linear", wccn = 2 }, { kind = "centroid" }]

[[tagging.systems]]
name = "moments"
features = { kind = "modulation" }
summary = { kind = "moments" }
"""


def record(path, seed, *makers):
    random = np.random.default_rng(seed)
    timed = [(0.1 + 0.9 * place, make(random)) for place, make in enumerate(makers)]
    return write_media(path, sound=over(hiss(0.1 + len(makers), random), *timed))


def film(path, seed, step):
    random = np.random.default_rng(seed)
    wall, ball = (cv2.blur(random.integers(0, 255, (n, n), np.uint8), (3, 3)) for n in (64, 16))
    pictures = [wall.copy() for _ in range(9)]
    for tick, picture in enumerate(pictures):
        picture[12 + step[0] * tick :, 12 + step[1] * tick :][:16, :16] = ball
    return write_media(path, pictures=pictures, fps=15)


def labelled(folder, rows):
    text = "".join(f"{path.name},{label},{group}\n" for path, label, group in rows)
    (folder / "labels.csv").write_text("file,label,group\n" + text)
    return folder / "labels.csv"


def lines(done):
    return [json.loads(line) for line in done.out.splitlines()]


@pytest.fixture(scope="module")
def clips(tmp_path_factory, fallwatch):
    folder = tmp_path_factory.mktemp("clips")
    rows = [
        (record(folder / f"{make.__name__}{take}.wav", take, make), label, f"room{take % 3}")
        for label, make in SOUNDS.items()
        for take in range(18)
    ]
    made = SimpleNamespace(
        labels=labelled(folder, rows), recipe=folder / "r.toml", model=folder / "m"
    )
    made.recipe.write_text(RECIPE)
    done = fallwatch(
        "train", made.labels, "--recipe", made.recipe, "--out", made.model, "--jobs", 1
    )
    assert done.status == 0, done.err
    return made


@pytest.fixture
def library(tmp_path):
    (tmp_path / "library" / "inner").mkdir(parents=True)
    for seed, make in enumerate(SOUNDS.values(), 100):
        record(tmp_path / "library" / f"{make.__name__}.flac", seed, make)
    record(tmp_path / "library" / "inner" / "THUD.WAV", 104, thud)
    (tmp_path / "library" / "notes.txt").write_text("not a recording")
    (tmp_path / "library" / "._thud.flac").write_text("left by a Mac")
    return tmp_path / "library"


def test_tag_labels_new_clips_and_goes_on_past_bad_ones(fallwatch, clips, library):
    silent = film(library / "silent.mp4", 0, (1, 0))
    files = [library / "whistle.flac", library / "notes.txt", silent, library / "thud.flac"]
    done = fallwatch("tag", *files, "--model", clips.model, "--json")
    assert [(line["file"], line["label"]) for line in lines(done)] == [
        (str(files[0]), "<b>whistle"),
        (str(files[3]), "thud"),
    ]
    assert done.status == 1 and len(done.err.splitlines()) == 2 and "has no sound" in done.err
    every = lines(fallwatch("tag", files[0], "--model", clips.model, "--json", "--top", 9))
    assert len(every) == 3 and sum(line["score"] for line in every) == pytest.approx(1, abs=0.01)


def test_a_clip_may_have_two_labels_or_none(fallwatch, tmp_path):
    kinds = [(thud,), (whistle,), (thud, whistle), (rustle,)] * 5
    files = [record(tmp_path / f"{n}.wav", n, *makers) for n, makers in enumerate(kinds)]
    words = [",".join(make.__name__ for make in makers if make is not rustle) for makers in kinds]
    rows = "".join(
        f"{file.name}\t{word}\n" for file, word in zip(files[4:], words[4:], strict=True)
    )
    (tmp_path / "weak.tsv").write_text("filename\tevent_labels\n" + rows)
    fallwatch(
        "train", tmp_path / "weak.tsv", "--recipe", "codebook", "--out", tmp_path / "m", "--jobs", 1
    )
    both, neither = (
        lines(fallwatch("tag", f, "--model", tmp_path / "m", "--json")) for f in files[2:4]
    )
    assert {line["label"] for line in both} == {"thud", "whistle"}
    assert neither[0]["score"] < 0.5


def test_each_command_refuses_the_other_kind_of_model(fallwatch, clips, model, library):
    done = fallwatch("detect", library / "thud.flac", "--model", clips.model)
    assert done.status == 1 and "`fallwatch tag`" in done.err
    for command in (("tag", library / "thud.flac"), ("search", library, "--label", "fall")):
        assert "`fallwatch detect`" in fallwatch(*command, "--model", model).err
    with pytest.raises(InputError, match="tags whole clips"):
        fit_detector(clips.model, Config())
    assert fallwatch("evaluate", clips.labels, "--model", clips.model, "--tail", 5).status == 2


def test_evaluate_leaves_out_each_group_and_draws_a_report(fallwatch, clips, tmp_path):
    report = tmp_path / "report.html"
    done = fallwatch(
        "evaluate",
        clips.labels,
        "--recipe",
        clips.recipe,
        "--json",
        "--report",
        report,
        "--jobs",
        1,
    )
    [result] = lines(done)
    assert result["clips"] == 54 and result["accuracy"] > 0.95 and result["pmiss"] < 0.05
    assert len(result["groups"]) == 3 and len(result["systems"]) == 5
    page = report.read_text()
    assert "DET curves" in page and page.count("<circle") > 30
    assert "&lt;b&gt;whistle" in page and "<b>whistle" not in page
    assert "was trained on 54" in fallwatch("evaluate", clips.labels, "--model", clips.model).err


def test_actions_are_tagged_and_searched(fallwatch, tmp_path):
    steps = {"drop": (2, 0), "roll": (0, 2)}
    rows = [
        (film(tmp_path / f"{label}{take}.mp4", [take, *step], step), label, take % 2)
        for label, step in steps.items()
        for take in range(5)
    ]
    labels = labelled(tmp_path, rows[1:-1])
    assert (
        fallwatch(
            "train", labels, "--recipe", "actions", "--out", tmp_path / "m", "--jobs", 1
        ).status
        == 0
    )
    done = fallwatch("tag", rows[0][0], rows[-1][0], "--model", tmp_path / "m", "--json")
    assert [line["label"] for line in lines(done)] == ["drop", "roll"]
    found = lines(fallwatch("search", tmp_path, "--like", rows[0][0], "--json", "--top", 2))
    assert all("drop" in os.path.basename(line["file"]) for line in found)  # noqa: PTH119


def test_a_dask_cluster_of_two_workers_trains_the_same_model(
    fallwatch, clips, tmp_path, monkeypatch, needs_module
):
    monkeypatch.setenv("FALLWATCH_CACHE", str(tmp_path / "cache"))
    distributed = needs_module("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        options = ("--out", tmp_path / "m", "--cluster", cluster.scheduler_address)
        done = fallwatch("train", clips.labels, "--recipe", clips.recipe, *options)
        assert done.status == 0, done.err
        assert cluster.scheduler.n_tasks > 0
    assert (tmp_path / "m/manifest.json").read_text() == (clips.model / "manifest.json").read_text()


def test_training_that_was_cut_off_goes_on_where_it_stopped(
    fallwatch, clips, tmp_path, monkeypatch
):
    monkeypatch.setenv("FALLWATCH_CACHE", str(tmp_path / "cache"))
    read, real = [], describe.describe

    def interrupted(path, wanted):
        read.append(path)
        yield from real(path, wanted)
        if len(read) == 30:
            raise KeyboardInterrupt

    monkeypatch.setattr(describe, "describe", interrupted)
    command = (
        "train",
        clips.labels,
        "--recipe",
        clips.recipe,
        "--out",
        tmp_path / "m",
        "--jobs",
        1,
    )
    assert [fallwatch(*command).status for _ in range(2)] == [1, 0]
    assert len(read) == 54 + 1
    assert (tmp_path / "m/manifest.json").read_text() == (clips.model / "manifest.json").read_text()


def test_memory_does_not_grow_with_a_clips_length(clips, tmp_path):
    tagger, peaks = Tagger(load_bundle(clips.model, "tag")), []
    for seconds in (30, 150):
        path = write_media(
            tmp_path / f"{seconds}.wav", sound=hiss(seconds, np.random.default_rng(0))
        )
        tracemalloc.start()
        tagger.tag(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def names(done, folder):
    return [os.path.relpath(line["file"], folder) for line in lines(done)]


def test_search_by_label_and_by_example(fallwatch, clips, library, tmp_path):
    example = record(tmp_path / "example.wav", 200, thud)
    for query in (
        ("--label", "Thud", "--model", clips.model),
        ("--like", example, "--model", clips.model),
        ("--like", example),
    ):
        done = fallwatch("search", library, *query, "--json")
        assert done.status == 0 and len(lines(done)) == 4
        assert set(names(done, library)[:2]) == {"thud.flac", "inner/THUD.WAV"}
    assert (
        "nearest are thud"
        in fallwatch("search", library, "--label", "tud", "--model", clips.model).err
    )
    assert "No such file" in fallwatch("search", tmp_path / "absent", "--like", example).err


def test_the_index_reads_only_what_changed(fallwatch, clips, library, monkeypatch):
    read, real = [], update._read
    monkeypatch.setattr(
        update, "_read", lambda *given: read.extend(name for name, _ in given[-1]) or real(*given)
    )

    def search():
        read.clear()
        return fallwatch("search", library, "--label", "thud", "--model", clips.model, "--json")

    first = search()
    assert len(read) == 4 and search().out == first.out and not read
    record(library / "rustle.flac", 7, thud)
    (library / "thud.flac").unlink()
    odd = os.fsdecode(b"caf\xe9\n'; DROP TABLE clips.flac")
    shutil.copy(library / "whistle.flac", library / odd)
    (library / "broken.wav").write_bytes(b"RIFF")
    done = search()
    assert sorted(read) == [b"broken.wav", os.fsencode(odd), b"rustle.flac"]
    assert set(names(done, library)[:2]) == {"rustle.flac", "inner/THUD.WAV"}
    assert len(lines(done)) == 4 and done.status == 1 and "broken.wav" in done.err


def test_a_file_that_is_not_this_releases_index_is_left_alone(fallwatch, library, tmp_path):
    command = ("search", library, "--like", library / "thud.flac", "--index")
    fallwatch(*command, tmp_path / "newer")
    for name, change in (("newer", "PRAGMA user_version = 2"), ("other", "CREATE TABLE t (x)")):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.execute(change)
    for path, message in (
        (tmp_path / "newer", "upgrade"),
        (tmp_path / "other", "not an index"),
        (library / "notes.txt", "not a database"),
    ):
        before = path.read_bytes()
        assert message in fallwatch(*command, path).err and path.read_bytes() == before
