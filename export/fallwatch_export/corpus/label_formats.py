"""The rows of a label file, in any of the layouts that people and their tools save."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fallwatch.errors import InputError
from fallwatch_export.corpus.spreadsheet import (
    LARGEST_FILE,
    Record,
    check_one_decimal_mark,
    find_table,
    name_in,
    number_in,
)
from fallwatch_export.corpus.text import read_text

HEADINGS = {
    "file": ("file", "filename", "file_name", "audio_filename", "path"),
    "start": ("start", "onset", "start_time", "event_onset"),
    "end": ("end", "offset", "end_time", "event_offset"),
    "label": ("label", "event_label", "class"),
    "labels": ("event_labels",),  # DCASE's weak labels: several for a clip, with commas between
    "group": ("group",),
}
BOX_COLUMNS = {"left", "top", "right", "bottom"}
NOT_RECORDINGS = {".txt", ".tsv", ".csv", ".ann", ".lab", ".aup", ".aup3", ".json", ".png", ".bak"}
FILE_NAME = re.compile(r"[^,;]+\.(?=\d?[a-z])\w{2,4}", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    """An empty label says that the recording has no events."""

    line: int
    file: str
    start: float | None
    end: float | None
    label: str
    group: str


def read_rows(source: Path) -> list[Row]:
    text = read_text(source, LARGEST_FILE)
    if not text.strip():
        raise InputError(f"{source}: the file is empty")
    records = list(_records(source, text))
    if not records:
        raise InputError(f"{source}: no rows under the header")
    check_one_decimal_mark(source, records, ("start", "end"))
    return [row for record in records for row in _rows(source, *record)]


def _records(source: Path, text: str) -> Iterator[Record]:
    tables = (find_table(source, text, HEADINGS, ("file", kind)) for kind in ("label", "labels"))
    if not (table := next(filter(None, tables), None)):
        return _without_header(source, text)
    if BOX_COLUMNS.issubset(table.columns) and "start" not in table.columns:
        raise InputError(f"{source}: holds boxes, which need a recipe with [locating]")
    table.check_spelling(("start", "end", "group"))
    if ("start" in table.columns) != ("end" in table.columns):
        raise InputError(f"{table.place}: give both a start and an end column, or neither")
    return table.records()


def _without_header(source: Path, text: str) -> Iterator[Record]:
    """Audacity's `start end label`, or DCASE's `file [scene] start end label`, with tabs."""
    recording = None
    for number, line in enumerate(text.split("\n"), 1):
        cells = [cell.strip().strip('"') for cell in line.strip().split("\t")]
        comment = len(cells) == 1 and cells[0].startswith("#")
        if comment or cells[0] in ("", "\\"):  # Audacity puts frequencies after a backslash
            continue
        if FILE_NAME.fullmatch(cells[0]):
            has_scene = len(cells) > 1 and not cells[1][:1].isdigit() and len(cells) != 4
            file, event = cells[0], cells[1 + has_scene :]
        elif len(cells) > 1 and any(number_in(cell) is not None for cell in cells[:2]):
            file = recording = recording or _recording_beside(source)
            event = cells
        else:
            raise InputError(
                f"{source}: line {number}: expected the header `file,start,end,label,group`,"
                " or a start, an end and a label with tabs between"
            )
        if len(cells) == 2 and not event:
            raise InputError(
                f"{source}: line {number}: whole-clip labels need a `file label` header"
            )
        yield number, {"file": file, **dict(zip(("start", "end", "label"), event, strict=False))}


def _recording_beside(source: Path) -> str:
    found = sorted(
        path.name
        for path in source.parent.iterdir()
        if source.stem in (path.stem, path.name)
        and path.suffix.lower() not in {*NOT_RECORDINGS, source.suffix.lower()}
        and path.is_file()
    )
    if len(found) != 1:
        raise InputError(
            f"{source}: a label track needs one recording named {source.stem}.* beside it;"
            f" found {', '.join(found) or 'none'}"
        )
    return found[0]


def _rows(source: Path, line: int, cells: dict[str, str]) -> Iterator[Row]:
    place = f"{source}: line {line}"
    start, end = (_seconds(place, key, cells.get(key, "")) for key in ("start", "end"))
    labels = cells["labels"].split(",") if "labels" in cells else [cells.get("label", "")]
    if not cells.get("file"):
        raise InputError(f"{place}: no file name")
    if (start is None) != (end is None):
        raise InputError(f"{place}: give both start and end, or neither to label the whole clip")
    if start is not None and end is not None and end < start:
        raise InputError(f"{place}: ends at {end:g} s, before it starts at {start:g} s")
    labels = [name_in(place, label) for label in labels]
    if not any(labels) and (start is not None or "group" in cells):
        raise InputError(f"{place}: no label; for a clip with no event, write `background`")
    file = cells["file"].replace("\\", "/")
    for label in labels:
        yield Row(line, file, start, end, label, name_in(place, cells.get("group", "")))


def _seconds(place: str, column: str, text: str) -> float | None:
    seconds = number_in(text)
    if text and seconds is None:
        raise InputError(f"{place}: {column} is {text[:40]!r}; write seconds from 0, such as 83.5")
    return seconds
