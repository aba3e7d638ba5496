import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from fallwatch.models.bundle import load_bundle
from fallwatch_export.corpus.labels import read_labels
from fallwatch_export.corpus.recordings import fingerprint
from fallwatch_export.evaluate import outcomes
from fallwatch_export.recipes.recipe import load_recipe, recipe_names
from fallwatch_export.train import bundle
from support.media import write_media


def result_of(done):
    assert done.status == 0, done.err
    return json.loads(done.out)


def keys_of(value):
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item)}
    return {*value, *keys_of(list(value.values()))} if isinstance(value, dict) else set()


@pytest.mark.parametrize("name", recipe_names())
def test_every_named_recipe_reads(name):
    assert load_recipe(name).parts


def test_a_recipe_takes_the_tables_of_its_base_and_replaces_them_whole(tmp_path):
    (tmp_path / "r.toml").write_text('based_on = "home"\nseed = 7\n[watching]\nfilms = 5')
    recipe = load_recipe(tmp_path / "r.toml")
    assert recipe.hearing == load_recipe("home-hearing").hearing
    assert (recipe.seed, recipe.watching.films, recipe.watching.lying_labels) == (7, 5, ())


def test_training_is_repeatable(fallwatch, model, corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("FALLWATCH_CACHE", str(tmp_path / "cache"))
    done = fallwatch("train", corpus.labels, "--recipe", corpus.recipe, "--out", tmp_path / "again")
    assert "hearing: training on 10 clips" in done.err and "trained on 10 recordings" in done.out
    assert load_bundle(tmp_path / "again").manifest == load_bundle(model).manifest


def test_a_part_is_trained_again_only_if_its_own_clips_change(model, corpus, tmp_path, monkeypatch):
    write_media(tmp_path / "silent.mp4", pictures=[np.zeros((48, 64), np.uint8)] * 5)
    (tmp_path / "more.csv").write_text("file,label\nsilent.mp4,fall\n")
    clips, recipe = read_labels([corpus.labels, tmp_path / "more.csv"]), load_recipe(corpus.recipe)

    def refuse(*_):
        raise AssertionError("trained again")

    monkeypatch.setattr("fallwatch_export.train.hearing.train_hearing", refuse)
    assert bundle.train_bundle(recipe, clips)[0].hearing == load_bundle(model).manifest.hearing
    with pytest.raises(AssertionError, match="trained again"):
        bundle.train_bundle(recipe, clips[1:])


@pytest.mark.parametrize(
    ("recipe", "row", "message"),
    [
        ("[hearing]\nmixtures = 2", "hall-0.wav,1,2,fall", r"r\.toml: .*`mixtures`.*hearing"),
        ("seed = -1\n[hearing]", "hall-0.wav,1,2,fall", r"r\.toml: .*seed"),
        ('based_on = "../r"', "hall-0.wav,1,2,fall", r"r\.toml: based_on .*home"),
        ("[hearing]\n[locating]", "hall-0.wav,1,2,fall", r"r\.toml: one model has one task"),
        ("[hearing", "hall-0.wav,1,2,fall", r"r\.toml: "),
        ("seed = 1", "hall-0.wav,1,2,fall", r"r\.toml: nothing to train"),
        ("[watching]", "hall-0.wav,1,2,fall", r"l\.csv: \[watching\] needs video"),
        (
            "[hearing]",
            "hall-0.wav,6000,6800,fall",
            r"l\.csv: .*6000 s, but hall-0\.wav lasts 9\.0 s",
        ),
        ("[hearing]", "recipe.toml,1,2,fall", r"recipe\.toml: not a sound or video recording"),
    ],
)
def test_bad_input_takes_one_line_and_writes_nothing(
    fallwatch, corpus, tmp_path, recipe, row, message
):
    (tmp_path / "r.toml").write_text(recipe)
    (tmp_path / "l.csv").write_text(f"file,start,end,label\n{corpus.folder}/{row}\n")
    done = fallwatch(
        "train", tmp_path / "l.csv", "--recipe", tmp_path / "r.toml", "--out", tmp_path / "m"
    )
    assert done.status == 1 and re.fullmatch(f"fallwatch: .*{message}.*\n", done.err)
    assert not (tmp_path / "m").exists()


def test_each_group_is_scored_by_a_bundle_that_never_saw_it(fallwatch, corpus, tmp_path):
    result = result_of(
        fallwatch(
            "evaluate", corpus.labels, "--recipe", corpus.recipe, "--keep", tmp_path, "--json"
        )
    )
    falls = result["falls"]
    assert (falls["found"], falls["labelled"], falls["false"]) == (8, 8, 0)
    assert (falls["clips_flagged"], falls["clips_without_falls"]) == (0, 2)
    assert result["aed_acc"] == 1 and list(result["classes"]) == ["<b>bell", "fall"]
    assert result["hours"] == pytest.approx(90 / 3600) and result["notes"] == []
    clips = read_labels([corpus.labels])
    for kept, group in zip(sorted(tmp_path.iterdir()), ["den", "hall"], strict=True):
        others = {fingerprint(clip) for clip in clips if clip.group != group}
        assert set(load_bundle(kept).manifest.training_files) == others


def test_training_files_are_refused_under_any_name(fallwatch, model, corpus, tmp_path):
    shutil.copy(corpus.folder / "hall-0.wav", tmp_path / "new.wav")
    (tmp_path / "new.txt").write_text("6\t6.8\tfall\n")
    command = "evaluate", tmp_path / "new.txt", "--model", model
    refused = fallwatch(*command)
    assert (refused.status, refused.out) == (1, "") and "was trained on 1 of these" in refused.err
    assert "flatter" in fallwatch(*command, "--allow-training-files").out


def test_a_sense_that_the_recipe_lacks_is_refused_before_training(fallwatch, corpus):
    done = fallwatch("evaluate", corpus.labels, "--recipe", corpus.recipe, "--only", "video")
    assert done.err == "fallwatch: --only video: no part of the recipe uses video\n"


def test_a_split_by_file_says_so(fallwatch, corpus):
    options = "--recipe", corpus.recipe, "--by-file", "--test", "by-file-3"
    assert "Split by file" in fallwatch("evaluate", corpus.labels, *options).out


def test_the_alarm_rules_get_a_tail_that_adds_no_hours(fallwatch, model, corpus, tmp_path):
    (tmp_path / "c.toml").write_text("confirm_seconds = 5")
    command = "evaluate", corpus.unseen, "--model", model, "--json", "--config", tmp_path / "c.toml"
    result = result_of(fallwatch(*command))
    alarms = result["incidents"]["alarms"]
    assert (alarms["found"], alarms["false"], result["tail"]) == (4, 0, 15)
    assert result["hours"] == pytest.approx(45 / 3600) and "Simulated" in result["notes"][0]
    text = fallwatch(*(word for word in command if word != "--json")).out
    assert re.search(r"called for help +4 of 4.*\n.*\nFalse calls an hour +0\.0", text)
    cut = result_of(fallwatch(*command, "--tail", 0))["incidents"]
    assert (cut["questions"]["found"], cut["alarms"]["found"]) == (4, 0)

    manual = (Path(__file__).parents[2] / "docs/training.md").read_text()
    assert {key for key in keys_of(result) - {"<b>bell"} if f"`{key}`" not in manual} == set()


def test_several_processes_give_the_same_result(fallwatch, model, corpus, monkeypatch):
    monkeypatch.setattr(outcomes, "CLIPS_WORTH_SHARING", 1)
    monkeypatch.setattr(outcomes, "CLIPS_PER_JOB", 2)
    command = "evaluate", corpus.unseen, "--model", model, "--json", "--jobs"
    assert result_of(fallwatch(*command, 2)) == result_of(fallwatch(*command, 1))


def test_the_report_is_whole_and_a_bad_clip_does_not_stop_it(fallwatch, model, corpus, tmp_path):
    shutil.copy(corpus.folder / "attic-0.wav", tmp_path / "<i>.wav")
    (tmp_path / "empty.wav").touch()
    (tmp_path / "l.csv").write_text("file,start,end,label\n<i>.wav,1,2,fall\nempty.wav,,,fall\n")
    report = tmp_path / "report.html"
    done = fallwatch(
        "evaluate", corpus.unseen, tmp_path / "l.csv", "--model", model, "--report", report
    )
    assert (done.status, done.err.count("\n")) == (
        1,
        1,
    ) and "empty.wav: the file is empty" in done.err
    assert re.search(r"Falls found +4 of 5", done.out) and "unreadable: 1" in done.out
    page = report.read_text()
    for wanted in ("Confusion matrix", "<polyline", "Missed fall", "False fall", "&lt;i&gt;.wav"):
        assert wanted in page
    assert not re.search(r"<i>|<b>bell|<script|src=|href=|url\(", page)
