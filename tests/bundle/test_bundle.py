import hashlib
import io
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

from fallwatch.errors import InputError
from fallwatch.models import bundle
from fallwatch.models.bundle import load_bundle, save_bundle
from fallwatch.models.manifest import Manifest

MANIFEST = Manifest(labels=("fall", "door"), fall_labels=("fall",), streams=("sound",))
MEANS = np.arange(6, dtype=np.int16).reshape(2, 3).T
FILES = {"part.means": MEANS, "part.net.onnx": b"net"}


@pytest.fixture
def model(tmp_path):
    save_bundle(tmp_path / "model", MANIFEST, FILES)
    return tmp_path / "model"


def rewrite(model, **changes):
    """As another program might write it: wrong, but with a checksum that fits."""
    fields = json.loads((model / "manifest.json").read_text()) | changes
    del fields["manifest_checksum"]
    canonical = json.dumps(fields, sort_keys=True, separators=(",", ":"))
    fields["manifest_checksum"] = hashlib.sha256(canonical.encode()).hexdigest()
    (model / "manifest.json").write_text(json.dumps(fields))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_round_trip(model):
    loaded = load_bundle(model)
    part = loaded.tables.under("part")
    assert loaded.manifest.labels == MANIFEST.labels
    assert np.array_equal(part.array("means", np.int16, (3, None)), MEANS)
    assert part.net("net.onnx") == b"net"


def test_the_manifest_may_be_laid_out_afresh(model):
    rewrite(model)
    assert load_bundle(model).manifest.fall_labels == ("fall",)


@pytest.mark.parametrize("name", ["manifest.json", "part.means.npy", "part.net.onnx"])
def test_any_changed_bit_or_cut_is_noticed(model, name):
    good = (model / name).read_bytes()
    for place in range(0, len(good) - 1, 3):
        flipped = good[:place] + bytes([good[place] ^ 1]) + good[place + 1 :]
        for damaged in (flipped, good[:place]):
            (model / name).write_bytes(damaged)
            with pytest.raises(InputError, match=name):
                load_bundle(model)
    (model / name).unlink()
    with pytest.raises(InputError, match=f"{name}: missing"):
        load_bundle(model)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2, "novel": 1}, "format 2 is newer.*upgrade"),
        ({"task": "smell", "nose": {}}, "task 'smell'.*upgrade"),
        ({"fall_labels": ["thud"]}, "'thud' is not one of the labels"),
        ({"streams": ["smell"]}, r"\$\.streams\[0\]"),
        ({"checksums": {"../outside.npy": ""}}, r"\$\.checksums"),
        ({"checksums": {"/outside.npy": ""}}, r"\$\.checksums"),
    ],
)
def test_a_wrong_manifest_is_explained(model, changes, message):
    rewrite(model, **changes)
    with pytest.raises(InputError, match=rf"manifest\.json: .*{message}"):
        load_bundle(model)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        pickle.dumps([1]),
        npy(np.array([{}])),
        npy(np.zeros(1)).replace(b"(1,), }" + b" " * 12, b"(1000000000000,), }"),
        npy(np.zeros(1)).replace(b"(1,)", b"((1,"),
    ],
    ids=["pickle", "objects", "huge", "unbalanced"],
)
def test_only_plain_tables_load(model, content):
    (model / "t.npy").write_bytes(content)
    rewrite(model, checksums={"t.npy": hashlib.sha256(content).hexdigest()})
    with pytest.raises(InputError, match=r"t\.npy: not a table"):
        load_bundle(model)


def test_links_and_oversized_files_are_refused(model, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(bundle, "LARGEST_BUNDLE", 100)
        with pytest.raises(InputError, match="larger than"):
            load_bundle(model)
    (model / "part.net.onnx").rename(tmp_path / "outside")
    (model / "part.net.onnx").symlink_to(tmp_path / "outside")
    with pytest.raises(InputError, match="not a plain file"):
        load_bundle(model)


def test_saving_replaces_the_bundle_and_keeps_other_files(model):
    (model / "CARD.md").write_text("mine")
    save_bundle(model, MANIFEST, {"other": MEANS})
    assert {path.name for path in model.iterdir()} == {"CARD.md", "manifest.json", "other.npy"}
    assert list(model.parent.iterdir()) == [model]


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json"])
def test_a_folder_that_is_not_a_bundle_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text('{"name": "a web app"}')
    before = contents(tmp_path)
    for target in (tmp_path, tmp_path / name, tmp_path / name / "under"):
        with pytest.raises(InputError):
            save_bundle(target, MANIFEST, FILES)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("step", ["fsync", "first rename", "second rename"])
def test_a_failed_save_leaves_the_old_bundle_and_no_litter(model, monkeypatch, step):
    before, rename, renames = contents(model.parent), Path.rename, []

    def fail(*_):
        raise OSError(28, "No space left on device")

    def failing_rename(path, target):
        renames.append(path)
        return fail() if len(renames) == 1 + step.startswith("second") else rename(path, target)

    if step == "fsync":
        monkeypatch.setattr(os, "fsync", fail)
    else:
        monkeypatch.setattr(Path, "rename", failing_rename)
    with pytest.raises(InputError, match="No space left"):
        save_bundle(model, MANIFEST, {"other": MEANS})
    assert contents(model.parent) == before
