import types

import numpy as np
import pytest

from fallwatch.errors import InputError
from fallwatch_export.corpus.cache import cached
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.splits import folds, select


def test_results_are_keyed_by_content_arguments_and_code(tmp_path):
    front_end = types.ModuleType("front_end")
    front_end.__file__ = str(tmp_path / "front_end.py")
    calls = []

    def read(path, gain):
        calls.append(path.name)
        return len(path.read_bytes()) * gain

    for name in ("front_end.py", "a", "copy"):
        (tmp_path / name).write_text("123")
    remembered = cached(front_end)(read)
    assert remembered(tmp_path / "a", 1) == remembered(tmp_path / "copy", 1) == 3
    assert calls == ["a"]
    assert remembered(tmp_path / "a", 2) == 6
    (tmp_path / "a").write_text("1234")
    assert remembered(tmp_path / "a", 2) == 8
    (tmp_path / "front_end.py").write_text("edited")
    cached(front_end)(read)(tmp_path / "a", 2)
    assert len(calls) == 4


def test_long_arrays_that_print_alike_are_told_apart():
    @cached()
    def total(values):
        return values.sum()

    assert [total(np.eye(1, 5000, 2500)[0] * n) for n in (1, 2)] == [1, 2]


@pytest.fixture
def clips(tmp_path):
    def clip(name, content, group, folder):
        (tmp_path / name).write_text(content)
        return Clip(tmp_path / name, (), group, tmp_path / folder / "labels.csv")

    return [
        clip("a", "1", "hall", "x"),
        clip("b", "2", "den", "x"),
        clip("c", "3", "hall", "y"),
        clip("copy-of-a", "1", "shed", "y"),
    ]


def names(clips):
    return [clip.path.name for clip in clips]


def test_groups_belong_to_their_label_file_and_copies_never_train(clips):
    assert {
        str(fold.group): (names(fold.train), names(fold.test)) for fold in folds(clips, clips)
    } == {
        "x:den": (["a", "c", "copy-of-a"], ["b"]),
        "x:hall": (["b", "c"], ["a"]),
        "y:hall": (["a", "b", "copy-of-a"], ["c"]),
        "y:shed": (["b", "c"], ["copy-of-a"]),
    }


def test_one_group_cannot_be_left_out(clips):
    with pytest.raises(InputError, match="nothing to train on"):
        list(folds(clips[:1], clips[:1]))


def test_choosing_what_to_test(clips):
    assert select(clips, []) == clips
    assert names(select(clips, ["Hall"])) == ["a", "c"]
    assert names(select(clips, ["y:h*", "den"])) == ["b", "c"]
    assert names(select(clips, [str(clips[0].source)])) == ["a", "b"]
    with pytest.raises(InputError, match=r"--test attic: .*x:den, x:hall"):
        select(clips, ["attic"])
