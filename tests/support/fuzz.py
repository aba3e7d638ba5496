"""Feeds changed bundles and label files to their readers. Anything but InputError is a fault.

    python tests/support/fuzz.py SECONDS [MODEL...]     with no model, it fuzzes label files

A trial follows from its number, which is printed with any fault.
"""

import contextlib
import copy
import faulthandler
import hashlib
import io
import itertools
import json
import random
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import msgspec
import numpy as np

from fallwatch.capture.signals import Block, Frame
from fallwatch.detect.detector import Detector
from fallwatch.errors import InputError
from fallwatch.models.bundle import Bundle, load_bundle, load_manifest
from fallwatch.models.locator import Locator
from fallwatch.models.manifest import Manifest
from fallwatch.models.tables import Tables
from fallwatch.tag.describe import width_of
from fallwatch.tag.tagger import Tagger
from fallwatch_export.corpus.boxes import read_boxes
from fallwatch_export.corpus.labels import read_labels

VALUES = (0, 1, -1, 2, 3, 7, 64, 1000, 2**31, 0.5, 1e-30, 1e30, "", "fall", None, True, [], {})
SCRAPS = (
    *b"\0\n\r\t\"',;|.-#\\/e19 ",
    *b"\xef\xbb\xbf \xff \xd9\xa3 \xc2\xb2 \xe2\x88\x92 1e99 nan ../".split(b" "),
    b"9" * 300,
)
LABEL_FILES = (
    (read_labels, b'Title\nfile,start,end,label,group\na.wav,1.5,2,fall,x\n"b.wav",,,door,y\n'),
    (read_labels, b"File;Start (s);End (s);Label\na.wav;1,5;1 002,5;Fall\n"),
    (read_labels, b"1.0\t2.0\tfall\n\\\t100\t200\n3\t4\tdoor\n"),
    (read_labels, b"a.wav\thome\t1.0\t2.0\tfall\nb.wav\n"),
    (read_labels, b"filename\tevent_labels\na.wav\tdog,cat\n"),
    (
        read_boxes,
        b"file,time,left,top,right,bottom,label,group\nb.wav,0.5,-1,2,30.5,40,car,x\nc.png,,,,,,,x\n",
    ),
)
SLOWEST_SECONDS = 60


def changed_bytes(dice, content):
    content = bytearray(content)
    for _ in range(dice.randint(1, 4)):
        start = dice.randint(0, min(len(content), 200) if dice.random() < 0.7 else len(content))
        scrap, elsewhere = dice.choice(SCRAPS), dice.randint(0, len(content))
        choices = [
            bytes([scrap]) if isinstance(scrap, int) else scrap,
            content[elsewhere:][:9],
            b"",
        ]
        content[start : start + dice.choice((0, 1, 1, 8))] = dice.choice(
            [*choices, dice.randbytes(1)]
        )
    return bytes(content)


def change_field(dice, fields):
    places = list(
        _places(
            {key: fields[key] for key in fields.keys() - {"recipe", "checksums", "training_files"}},
            fields,
        )
    )
    owner, key = dice.choice(places)
    if dice.random() < 0.15:
        del owner[key]
    else:
        other, other_key = dice.choice(places)
        owner[key] = copy.deepcopy(dice.choice([*VALUES, other[other_key]]))


def _places(value, owner=None):
    for key in sorted(value) if isinstance(value, dict) else range(min(len(value), 6)):
        yield owner or value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


def changed_table(dice, table):
    if isinstance(table, bytes):
        return changed_bytes(dice, table)
    if not table.size or not table.ndim:
        return np.zeros(1)
    kind, axis = dice.randrange(6), dice.randrange(table.ndim)
    if kind == 0:
        return table.take(
            np.arange(dice.choice((0, 1, table.shape[axis] - 1, table.shape[axis] + 1))),
            axis,
            mode="wrap",
        )
    if kind == 1:
        return dice.choice([table.T, table.ravel(), table.astype("f8"), table[::-1]])
    limits = (
        np.finfo(table.dtype)
        if table.dtype.kind == "f"
        else np.iinfo("i1" if table.dtype == bool else table.dtype)
    )
    table, value = table.copy(), np.array(dice.choice((0, 1, -1, 100, limits.min, limits.max)))
    table.flat[slice(None) if kind == 2 else dice.randrange(table.size)] = value.astype(table.dtype)
    return table


def use(bundle):
    """Builds what the bundle is for, and runs it on a little noise and something that moves."""
    noise, manifest = np.random.default_rng(0), bundle.manifest
    if manifest.task == "tag":
        tagger = Tagger(bundle)
        piece = {kind: noise.random((5, width_of(kind)), "f4") for kind in tagger.features}
        tagger.fuse(tagger.opinions([piece]))
    elif manifest.task == "locate" and manifest.locating:
        locator = Locator(manifest.locating, bundle.tables.under("locating"))
        locator.locate(noise.integers(0, 255, (48, 112), np.uint8))
    elif manifest.task == "detect":
        detector, room = Detector(bundle), noise.integers(0, 255, (48, 64), np.uint8)
        for tick in range(6):
            detector.feed(Block(tick / 10, noise.normal(0, 0.001 * 3**tick, 1600).astype("f4")))
            picture = room.copy()
            picture[8:40, 4 * tick : 4 * tick + 12] = 0
            detector.feed(Frame(tick / 10, picture))
        detector.finish()


def try_bundle(bundle, number, scratch):
    """Checksums are made to fit, so that the change reaches the code behind them."""
    dice = random.Random(number)
    fields, files = msgspec.json.decode(msgspec.json.encode(bundle.manifest)), bundle.tables.files
    name, kind = dice.choice(sorted(files)), dice.random()
    if kind < 0.15:
        np.save(buffer := io.BytesIO(), np.arange(6).reshape(2, 3))
        (scratch / "t.npy").write_bytes(content := changed_bytes(dice, buffer.getvalue()))
        fields |= {
            "checksums": {"t.npy": hashlib.sha256(content).hexdigest()},
            "training_files": [],
        }
        checksum = hashlib.sha256(msgspec.json.encode(fields, order="sorted")).hexdigest()
        text = json.dumps({"manifest_checksum": checksum} | fields).encode()
        (scratch / "manifest.json").write_bytes(changed_bytes(dice, text) if kind < 0.05 else text)
        load_bundle(scratch, bundle.manifest.task)
        return
    if kind < 0.55:
        change_field(dice, fields)
    else:
        files[name] = changed_table(dice, files[name])
    try:
        manifest = msgspec.convert(fields, Manifest)
    except msgspec.ValidationError:
        return
    use(Bundle(manifest, Tables(files)))


def try_labels(_, number, scratch):
    dice = random.Random(number)
    read, content = dice.choice(LABEL_FILES)
    if not (scratch / "c.png").exists():
        for name in ("a.wav", "b.wav", "c.png"):
            (scratch / name).touch()
    (scratch / "a.txt").write_bytes(changed_bytes(dice, content))
    read([scratch / "a.txt"])


def trial(bundle, number, scratch):
    with contextlib.suppress(InputError), warnings.catch_warnings(action="ignore"):
        (try_bundle if bundle else try_labels)(bundle, number, scratch)


def main(seconds, models):
    bundles = [load_bundle(model, load_manifest(model).task) for model in models] or [None]
    faults, first = set(), random.randrange(10**9)
    faulthandler.enable()
    with tempfile.TemporaryDirectory() as scratch:
        for number in itertools.count(first):
            if time.process_time() > seconds:
                break
            print(number, end="\r", flush=True)
            faulthandler.dump_traceback_later(SLOWEST_SECONDS, exit=True)
            try:
                trial(bundles[number % len(bundles)], number, Path(scratch))
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1][:2]
                if place not in faults:
                    print(f"trial {number}: {traceback.format_exc(limit=-3)}")
                faults.add(place)
    print(f"{number - first} trials in {seconds:g} s of CPU, {len(faults)} faults")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main(float(sys.argv[1]), sys.argv[2:])
