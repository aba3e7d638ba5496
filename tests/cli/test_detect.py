import json
import os
import shutil
import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest

from fallwatch.capture.signals import SAMPLE_RATE, Block, Frame
from fallwatch.cli import plot
from fallwatch.detect.events import Event


def events_in(text):
    return [json.loads(line) for line in text.splitlines()]


def test_json_lines(fallwatch, model, corpus, monkeypatch):
    monkeypatch.chdir(corpus.folder)
    done = fallwatch("detect", "./attic-0.wav", "attic-quiet.wav", "--model", model, "--json")
    assert (done.status, done.err) == (0, "")
    bell, fall = events_in(done.out)
    assert list(fall) == ["file", "start", "end", "label", "score"]
    assert (bell["label"], fall["label"], fall["file"]) == ("<b>bell", "fall", "./attic-0.wav")
    assert (fall["start"], fall["end"]) == pytest.approx((6, 6.8), abs=0.15)


def test_bad_files_take_a_line_each_and_do_not_stop_the_rest(fallwatch, model, corpus, tmp_path):
    (tmp_path / "empty.mp4").touch()
    bad = [tmp_path / "two\nlines.wav", tmp_path / "empty.mp4", corpus.labels, tmp_path]
    good = [corpus.folder / "attic-0.wav", corpus.folder / "attic-quiet.wav"]
    done = fallwatch("detect", *bad, *good, "--model", model)
    assert done.status == 1
    for path, line in zip(bad, done.err.splitlines(), strict=True):
        assert line.startswith(f"fallwatch: {path}: ".replace("\n", "\\n"))
    assert "  fall  " in done.out and done.out.endswith("attic-quiet.wav  no events\n")


def test_a_fall_at_the_cut_of_a_truncated_file_is_still_printed(fallwatch, model, corpus, tmp_path):
    whole = (corpus.folder / "attic-0.wav").read_bytes()
    (tmp_path / "cut.wav").write_bytes(whole[: round(len(whole) * 6.7 / 9)])
    done = fallwatch("detect", tmp_path / "cut.wav", "--model", model, "--json")
    assert events_in(done.out)[-1]["label"] == "fall"
    assert done.status == 1 and "cut.wav: truncated" in done.err


def test_a_damaged_model_or_a_sense_it_lacks_takes_one_line(fallwatch, model, corpus, tmp_path):
    damaged = shutil.copytree(model, tmp_path / "damaged")
    table = next(damaged.glob("*.npy"))
    table.write_bytes(table.read_bytes()[:-1])
    for options, message in [
        (["--model", damaged], f"{table}: damaged"),
        (["--model", tmp_path / "none"], "none: no such model"),
        (["--model", model, "--only", "video"], "does not use video"),
    ]:
        done = fallwatch("detect", corpus.folder / "attic-0.wav", *options)
        assert (done.status, done.out, done.err.count("\n")) == (1, "", 1)
        assert message in done.err


def test_a_closed_pipe_is_no_traceback(model, corpus):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "fallwatch", "detect", corpus.folder / "attic-0.wav"]
    done = subprocess.run([*command, "--model", model], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


def test_the_plot_shows_the_fall_where_it_is(fallwatch, model, corpus, tmp_path):
    recording = corpus.folder / "attic-0.wav"
    assert (
        fallwatch("detect", recording, "--model", model, "--plot", tmp_path / "a.png").status == 0
    )
    red = np.flatnonzero((cv2.imread(tmp_path / "a.png") == plot.RED).all(axis=2).any(axis=0))
    assert (red[[0, -1]] - plot.LEFT) / plot.WIDTH * 9 == pytest.approx([6, 6.8], abs=0.15)


def test_the_plot_never_overwrites_a_recording(fallwatch, model, corpus):
    first, second = corpus.folder / "attic-0.wav", corpus.folder / "attic-1.wav"
    done = fallwatch("detect", "--model", model, "--plot", first, second)
    assert done.status == 1 and first.read_bytes().startswith(b"RIFF")


def test_a_long_plot_keeps_a_click_in_flat_memory():
    def items():
        for second in range(600):
            samples = np.zeros(SAMPLE_RATE, np.float32)
            samples[100] = second == 450
            yield Block(second, samples)
            yield Frame(second, np.zeros((120, 160), np.uint8))

    drawing = plot.Plot()
    tracemalloc.start()
    for _ in drawing.follow(items()):
        pass
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 2 << 20
    png = drawing.png("long", [Event(1, 2, "door", 1, 2, ())])
    row = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)[
        300, plot.LEFT : -plot.RIGHT
    ]
    assert row.max() > 100 and row.argmax() == pytest.approx(0.75 * plot.WIDTH, abs=2)
