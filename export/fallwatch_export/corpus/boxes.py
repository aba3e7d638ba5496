"""Box files: where the objects are in photographs, or in frames of video."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import av
import numpy as np

from fallwatch.capture.images import read_image
from fallwatch.detect.events import BACKGROUND
from fallwatch.errors import InputError
from fallwatch.features.sift import Grey
from fallwatch.models.box_search import Box
from fallwatch_export.corpus.label_formats import HEADINGS as LABEL_HEADINGS
from fallwatch_export.corpus.labels import Clip, deal_by_file
from fallwatch_export.corpus.spreadsheet import (
    LARGEST_FILE,
    Record,
    check_one_decimal_mark,
    find_table,
    name_in,
    number_in,
)
from fallwatch_export.corpus.text import read_text

EDGES = Box._fields
HEADINGS = {
    **{column: LABEL_HEADINGS[column] for column in ("file", "label", "group")},
    "time": ("time", "seconds"),
    "left": ("left", "xmin", "x_min", "x1"),
    "top": ("top", "ymin", "y_min", "y1"),
    "right": ("right", "xmax", "x_max", "x2"),
    "bottom": ("bottom", "ymax", "y_max", "y2"),
}
SMALLEST_SIDE, FARTHEST_EDGE = 2, 100_000
# A time this far past the last frame is not in the recording.
LATE_SECONDS = 1.0

Objects = tuple[tuple[str, Box], ...]


@dataclass(frozen=True)
class Picture:
    clip: Clip  # its file and group
    time: float | None  # None for a photograph
    objects: Objects


def read_boxes(paths: Iterable[str | Path]) -> list[Picture]:
    """In order of file and time. A row without a box marks a picture that holds no object."""
    clips: dict[Path, Clip] = {}
    objects: dict[tuple[Path, float | None], set[tuple[str, Box]]] = defaultdict(set)
    for source in map(Path, paths):
        records = _records(source)
        grouped = any(cells.get("group") for _, cells in records)
        for line, cells in records:
            place = f"{source}: line {line}"
            clip = _clip(place, source, cells, grouped)
            first = clips.setdefault(clip.path.resolve(), clip)
            if first.source != source:
                raise InputError(f"{place}: {clip.path} is already labelled in {first.source}")
            if first.group != clip.group:
                raise InputError(f"{place}: {clip.path} is in {first.group!r} and {clip.group!r}")
            time = _number(place, cells, "time")
            objects[first.path, time].update(_objects(place, cells))
    dealt = deal_by_file(clip for clip in clips.values() if not clip.group)
    by_path = {clip.path: clip for clip in [*clips.values(), *dealt]}
    order = sorted(objects, key=lambda key: (key[0], -1 if key[1] is None else key[1]))
    return [
        Picture(by_path[path], time, tuple(sorted(objects[path, time]))) for path, time in order
    ]


def _records(source: Path) -> list[Record]:
    table = find_table(source, read_text(source, LARGEST_FILE), HEADINGS, ("file", *EDGES, "label"))
    if table is None:
        raise InputError(f"{source}: expected the header `file,time,{','.join(EDGES)},label,group`")
    table.check_spelling(("time", "group"))
    records = list(table.records())
    if not records:
        raise InputError(f"{source}: no rows under the header")
    check_one_decimal_mark(source, records, ("time", *EDGES))
    return records


def _clip(place: str, source: Path, cells: dict[str, str], grouped: bool) -> Clip:
    path = source.parent / cells.get("file", "").replace("\\", "/")
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name)
        raise InputError(f"{place}: no such file: {str(path)!r}")
    if grouped and not cells.get("group"):
        raise InputError(f"{place}: no group, though other rows have one")
    return Clip(path, (), name_in(place, cells.get("group", "")), source)


def _objects(place: str, cells: dict[str, str]) -> Objects:
    label = name_in(place, cells.get("label", ""))
    edges = [edge for name in EDGES if (edge := _number(place, cells, name)) is not None]
    if not edges and label in ("", BACKGROUND):
        return ()
    if len(edges) < len(EDGES) or not label:
        raise InputError(f"{place}: give four edges and a label, or none for an empty picture")
    box = Box(*edges)
    if min(box.width, box.height) < SMALLEST_SIDE or max(map(abs, box)) > FARTHEST_EDGE:
        raise InputError(
            f"{place}: the box is {box.width:g} x {box.height:g}; give its four edges in pixels"
        )
    return ((label, box),)


def _number(place: str, cells: dict[str, str], column: str) -> float | None:
    text = cells.get(column, "")
    number = number_in(text, signed=column != "time")
    if text and number is None:
        unit = "seconds from 0" if column == "time" else "pixels"
        raise InputError(f"{place}: {column} is {text[:40]!r}; write {unit}")
    return number


def with_pixels(pictures: Sequence[Picture]) -> Iterator[tuple[Picture, Grey]]:
    """Reads each file once. The pictures must be in the order of `read_boxes`."""
    for (path, still), run in groupby(pictures, lambda p: (p.clip.path, p.time is None)):
        each = list(run)
        greys = [read_image(path)] if still else _frames(path, [p.time or 0 for p in each])
        for picture, grey in zip(each, greys, strict=True):
            height, width = grey.shape
            for label, box in picture.objects:
                if not box.shared_area(Box(0, 0, width, height)):
                    raise InputError(
                        f"{picture.clip.source}: a {label} lies outside {path.name},"
                        f" which is {width} x {height}"
                    )
            yield picture, grey


def _frames(path: Path, times: list[float]) -> Iterator[Grey]:
    """The frame nearest to each time, upright and at its own size."""
    try:
        with av.open(f"file:{path}") as container:
            frames = container.decode(video=0)
            shown, following = next(frames), next(frames, None)
            origin = shown.time or 0
            for time in times:
                while following and (shown.time or 0) + (following.time or 0) < 2 * (origin + time):
                    shown, following = following, next(frames, None)
                if not following and origin + time > (shown.time or 0) + LATE_SECONDS:
                    raise InputError(f"{path}: has no frame at {time:g} s")
                grey = shown.reformat(
                    format="gray", src_color_range=shown.color_range, dst_color_range="JPEG"
                )
                turned = np.rot90(grey.to_ndarray(), round(shown.rotation / 90))
                yield turned.astype(np.uint8, order="C")
    except (av.FFmpegError, IndexError, StopIteration):
        raise InputError(f"{path}: its boxes have times, but it is not a readable video") from None
