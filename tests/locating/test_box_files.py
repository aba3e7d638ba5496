"""Box files, the pictures that they name, and how found boxes are counted."""

import numpy as np
import pytest
from PIL import Image

from fallwatch.capture.images import read_image
from fallwatch.errors import InputError
from fallwatch.models.box_search import Box
from fallwatch.models.locator import Found
from fallwatch_export.corpus.boxes import read_boxes, with_pixels
from fallwatch_export.evaluate.box_matching import ellipsoid
from fallwatch_export.evaluate.locating import figures_of
from support.media import write_media

HEADER = "file,time,left,top,right,bottom,label,group\n"
RAMP = np.add.outer(np.arange(20) * 4, np.arange(30) * 6).astype(np.uint8)


@pytest.fixture
def read(tmp_path):
    for name in "ab":
        Image.fromarray(RAMP).save(tmp_path / f"{name}.png")

    def read(text):
        (tmp_path / "boxes.csv").write_text(text)
        return list(with_pixels(read_boxes([tmp_path / "boxes.csv"])))

    return read


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "a.png,,-1.5,2,10,12,car,g\nb.png,,,,,,,g\n",
        "My boxes\n\nLabel;File;xmin;ymin;xmax;ymax;Group\r\nCar;a.png;-1,5;2;10;12;G\r\n;;\r\n"
        "background;b.png;;;;;g\r\n",
    ],
)
def test_a_box_file_reads_alike_however_it_was_saved(read, text):
    assert [(p.clip.path.name, p.clip.group, p.objects) for p, _ in read(text)] == [
        ("a.png", "g", (("car", Box(-1.5, 2, 10, 12)),)),
        ("b.png", "g", ()),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,start,end,label\na.png,1,2,car\n", "expected the header"),
        (HEADER, "no rows"),
        (HEADER + "c.png,,0,0,9,9,car,g\n", "line 2: no such file"),
        (HEADER + "a.png,,0,0,9,,car,g\n", "line 2: give four edges"),
        (HEADER + "a.png,,,,,,car,g\n", "line 2: give four edges"),
        (HEADER + "a.png,,0,0,9,x,car,g\n", "line 2: bottom is 'x'"),
        (HEADER + "a.png,,9,0,3,9,car,g\n", "line 2: the box is -6 x 9"),
        (HEADER + "a.png,,0.1,0.1,0.6,0.6,car,g\n", "edges in pixels"),
        (HEADER + "a.png,,50,0,90,9,car,g\n", r"lies outside a\.png, which is 30 x 20"),
        (HEADER + "a.png,,0,0,9,9,car,g\nb.png,,,,,,,\n", "line 3: no group"),
        (HEADER + "a.png,,0,0,9,9,car,g\na.png,,1,1,9,9,car,h\n", "line 3: .* in 'g' and 'h'"),
        (HEADER + "a.png,7,0,0,9,9,car,g\n", "no frame at 7 s"),
    ],
)
def test_a_bad_box_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_time_picks_the_nearest_frame_of_a_video(read, tmp_path):
    greys = [np.full((24, 32), 20 * tick, np.uint8) for tick in range(10)]
    write_media(tmp_path / "v.mkv", pictures=greys, video_codec="ffv1")
    rows = "".join(f"v.mkv,{time},0,0,9,9,person,g\n" for time in (0.9, 0, 0.26, 0.34))
    assert [round(grey.mean() / 20) for _, grey in read(HEADER + rows)] == [0, 3, 3, 9]


def test_colour_depth_and_exif_give_the_same_upright_grey(tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(np.dstack([RAMP] * 3)).save(tmp_path / "colour.bmp")
    Image.fromarray(RAMP.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(RAMP).convert("RGBA").save(tmp_path / "alpha.png")
    Image.fromarray(np.rot90(RAMP)).save(tmp_path / "phone.jpg", quality=98, exif=turned)
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(read_image(path), RAMP, atol=6, err_msg=path.name)


def test_a_bad_picture_is_refused_with_its_cause(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (99, 99), np.uint8)).save(
        whole := tmp_path / "whole.jpg"
    )
    (tmp_path / "cut.jpg").write_bytes(whole.read_bytes()[:2000])
    (tmp_path / "empty.png").touch()
    (tmp_path / "huge.pgm").write_bytes(b"P5 9000 9000 255\n")
    (tmp_path / "vast.pgm").write_bytes(b"P5 90000 90000 255\n")
    causes = {"cut.jpg": "damaged", "empty.png": "not a picture", "none.png": "No such file"}
    causes |= {"huge.pgm": "limit of 64 megapixels", "vast.pgm": "limit of 64 megapixels"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read_image(tmp_path / name)


def test_the_ellipsoid_has_axes_of_a_quarter_of_the_object():
    true = Box(0, 0, 100, 40)
    for edge in (Box(25, 0, 125, 40), Box(0, 10, 100, 50), Box(-12.5, 0, 112.5, 40)):
        assert ellipsoid(edge, true) == pytest.approx(1)
    assert ellipsoid(Box(20, 8, 120, 48), true) > 1


def test_an_object_is_found_once_and_by_its_own_label():
    here, there = Box(0, 0, 100, 40), Box(200, 0, 300, 40)
    twice = [Found(here, "car", 4), Found(here, "car", 3), Found(there, "car", 1)]
    outcomes = [
        ((("car", here), ("car", there)), twice),
        ((("car", here),), [Found(here, "van", -1)]),
    ]
    figures = figures_of(outcomes, threshold=2)
    assert (figures.objects, figures.found, figures.false) == (3, 1, 1)
    assert figures.equal_error_rate == pytest.approx(1 / 3)
    assert figures.average_precision == pytest.approx((1 + 2 / 3) / 3)
