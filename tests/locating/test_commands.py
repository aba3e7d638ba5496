"""train, evaluate and locate, on drawn pictures of carts and ladders."""

import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from fallwatch.cli import cli
from fallwatch.errors import InputError
from fallwatch.models.box_search import Box
from fallwatch.models.bundle import load_bundle
from fallwatch.models.locator import Locator
from fallwatch.models.tables import Tables

RECIPE = """
[locating]
words = "{words}"
mixtures = {mixtures}
components = 24
normalised = 4
search = {{ sift = {{ cells = [2, 3], step = 4 }}, pixels = 30000, searches = 4 }}
"""
WINDOW = "window = { width = 48, height = 24, columns = 3, rows = 2, sift = { cells = [2] } }"


def scene(seed, objects):
    random = np.random.default_rng(seed)
    grey = cv2.GaussianBlur(random.integers(0, 256, (100, 200), np.uint8), (0, 0), 2)
    for label, (left, top, right, bottom) in objects:
        grey[top:bottom, left:right] = 220
        unit = (bottom - top) // 4
        for x in range(left + unit, right, 2 * unit):
            if label == "cart":
                cv2.circle(grey, (x, top + unit), unit - 2, 0, -1)
                cv2.circle(grey, (x, bottom - unit), unit - 2, 0, 2)
            else:
                cv2.line(grey, (x - unit, top), (x + unit, bottom - 1), 0, 3)
    return grey


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("boxes"), np.random.default_rng(0)
    rows = ["file,left,top,right,bottom,label,group"]
    for seed in range(60):
        height, left, top = random.choice([24, 28, 32]), *random.integers((130, 60)).tolist()
        label, box = ("cart", "ladder")[seed % 2], (left, top, left + 2 * height, top + height)
        cv2.imwrite(folder / f"{seed}.png", scene(seed, [(label, tuple(map(int, box)))]))
        rows.append(f"{seed}.png,{','.join(map(str, box))},{label},yard{seed % 3}")
    (folder / "boxes.csv").write_text("\n".join(rows))
    (folder / "gaussians.toml").write_text(RECIPE.format(words="gaussians", mixtures=16))
    (folder / "histogram.toml").write_text(RECIPE.format(words="histogram", mixtures=100) + WINDOW)
    (folder / "window.toml").write_text(RECIPE.format(words="gaussians", mixtures=16) + WINDOW)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    run(
        "train", folder / "boxes.csv", "--recipe", folder / "window.toml", "--out", folder / "model"
    )
    return folder / "model"


THREE = [("cart", (8, 8, 64, 36)), ("cart", (120, 56, 184, 88)), ("ladder", (20, 60, 76, 88))]


@pytest.mark.parametrize("zoom", [1, 12])
def test_locate_prints_each_object_once_in_the_pixels_of_the_picture(model, tmp_path, zoom):
    Image.fromarray(scene(99, THREE)).resize((200 * zoom, 100 * zoom)).convert("RGB").save(
        file := tmp_path / "new.jpg", quality=95
    )
    lines = run("locate", file, "--model", model, "--json").stdout.splitlines()
    found = sorted(map(json.loads, lines), key=lambda each: (each["label"], each["left"]))
    assert list(found[0]) == ["file", "left", "top", "right", "bottom", "label", "score"]
    for each, (label, box) in zip(found, THREE, strict=True):
        assert each["label"] == label
        assert Box(*map(each.get, Box._fields)).overlap(Box(*box).scaled(zoom)) > 0.6


def test_tiny_blank_and_bad_pictures_do_not_stop_the_rest(model, tmp_path):
    pictures = {"dot": np.zeros((1, 1)), "strip": np.ones((1, 60_000)), "blank": np.ones((90, 90))}
    for name, grey in {**pictures, "yard": scene(99, THREE)}.items():
        cv2.imwrite(tmp_path / f"{name}.png", grey.astype(np.uint8))
    files = [tmp_path / f"{name}.png" for name in ("missing", *pictures, "yard")]
    result = run("locate", *files, "--model", model)
    assert result.exit_code == 1
    assert result.stderr == f"fallwatch: {files[0]}: No such file or directory\n"
    assert (result.stdout.count("no objects"), result.stdout.count("yard.png  (")) == (3, 3)


def test_the_plot_shows_the_object_in_red_and_never_replaces_the_picture(model, tmp_path):
    cv2.imwrite(file := tmp_path / "yard.png", scene(99, THREE[:1]))
    run("locate", file, "--model", model, "--plot", tmp_path / "plot.png")
    blue, _, red = cv2.imread(tmp_path / "plot.png")[400:].astype(int).transpose(2, 0, 1)
    assert (red - blue)[40:140, 40:250].mean() > 50 + (red - blue)[200:].mean()
    with pytest.raises(InputError, match="is the picture itself"):
        run("locate", file, "--model", model, "--plot", file)


@pytest.mark.parametrize("recipe", ["gaussians", "histogram"])
def test_evaluate_leaves_out_a_group(folder, tmp_path, recipe):
    options = "--recipe", folder / f"{recipe}.toml", "--report", tmp_path / "report.html"
    output = run("evaluate", folder / "boxes.csv", "--test", "yard0", "--json", *options).stdout
    result = json.loads(output)
    assert (list(result["groups"]), result["objects"]) == (["boxes:yard0"], 20)
    assert result["overlap_equal_error_rate"] < 0.2
    assert "<polyline" in (tmp_path / "report.html").read_text()


def test_a_model_is_not_scored_on_its_own_pictures_unasked(folder, model):
    with pytest.raises(InputError, match="was trained on 60"):
        run("evaluate", folder / "boxes.csv", "--model", model)
    options = "--model", model, "--test", "yard1", "--allow-training-files"
    assert "flatters" in run("evaluate", folder / "boxes.csv", *options).stdout


def test_tables_that_do_not_fit_are_refused(model):
    files = {path.stem: np.load(path) for path in model.glob("*.npy")}
    spec = load_bundle(model, "locate").manifest.locating
    for name, table in files.items():
        with pytest.raises(InputError, match=r"locating\."):
            Locator(spec, Tables({**files, name: table[..., :-1]}).under("locating"))
