"""The rows of a label file, in any of the layouts that people and their tools save."""

import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fallwatch.errors import InputError
from fallwatch_export.corpus.text import read_text

LARGEST_FILE = 64 << 20
SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 30
HEADINGS = {
    "file": ("file", "filename", "file_name", "audio_filename", "path"),
    "start": ("start", "onset", "start_time", "event_onset"),
    "end": ("end", "offset", "end_time", "event_offset"),
    "label": ("label", "event_label", "class"),
    "labels": ("event_labels",),  # DCASE's weak labels: several for a clip, with commas between
    "group": ("group",),
}
COLUMN_OF = {heading: column for column, each in HEADINGS.items() for heading in each}
NOT_RECORDINGS = {".txt", ".tsv", ".csv", ".ann", ".lab", ".aup", ".aup3", ".json", ".png", ".bak"}
NUMBER = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)
THOUSANDS = re.compile(r"\d{1,3}([ ',.])\d{3}(?!\1)[.,]\d+|\d{1,3}([ '])\d{3}")
FILE_NAME = re.compile(r"[^,;]+\.(?=\d?[a-z])\w{2,4}", re.IGNORECASE)

Record = tuple[int, dict[str, str]]  # a line's number, and its cells by column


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
    _check_one_decimal_mark(source, records)
    return [row for record in records for row in _rows(source, *record)]


def _records(source: Path, text: str) -> Iterator[Record]:
    for number, line in enumerate(text.split("\n", HEADER_WITHIN_LINES)[:HEADER_WITHIN_LINES], 1):
        for separator in SEPARATORS:
            columns = [_column(heading) for heading in line.split(separator)]
            if "file" in columns and {"label", "labels"} & set(columns):
                return _under_header(source, text, separator, number, columns)
    return _without_header(source, text)


def _column(heading: str) -> str:
    """The column that a heading such as `"Start time (s)"` names, or the heading itself."""
    name = re.sub(r"[\s-]+", "_", re.sub(r"[(\[](s|secs?|seconds)[)\]]", "", heading.lower()))
    name = name.strip("\"'#*:_")
    return COLUMN_OF.get(name, name)


def _under_header(
    source: Path, text: str, separator: str, header_line: int, columns: list[str]
) -> Iterator[Record]:
    place = f"{source}: line {header_line}"
    for column in HEADINGS:
        if columns.count(column) > 1:
            raise InputError(f"{place}: two columns give the {column}")
    # A misspelt heading must not turn timed events into whole clips, or drop the groups.
    unknown = [column for column in columns if column and column not in HEADINGS]
    missing = [column for column in ("start", "end", "group") if column not in columns]
    for column in missing:
        alike = [name for name in unknown if _alike(name, column)]
        if alike:
            raise InputError(f"{place}: is column {alike[0]!r} meant to be {column!r}?")
    if ("start" in missing) != ("end" in missing):
        raise InputError(f"{place}: give both a start and an end column, or neither")

    body = io.StringIO("".join(text.split("\n", header_line)[header_line:]))
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True)
    line = header_line + 1
    try:
        for cells in reader:
            record = {name: cell.strip() for name, cell in zip(columns, cells, strict=False)}
            comment = len(cells) > 0 and cells[0].startswith("#") and not any(cells[1:])
            if any(cell.strip() for cell in cells[len(columns) :]):
                cause = f"{len(cells)} cells under {len(columns)} headings"
                raise InputError(f"{source}: line {line}: {cause}; quote a cell with {separator!r}")
            if any(record.values()) and not comment and list(map(_column, cells)) != columns:
                yield line, record
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}: line {line}: {error}") from None


def _alike(heading: str, column: str) -> bool:
    return any(name in heading.split("_") for name in HEADINGS[column]) or bool(
        difflib.get_close_matches(heading, HEADINGS[column], cutoff=0.75)
    )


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
        elif len(cells) > 1 and any(NUMBER.fullmatch(_plain(cell)) for cell in cells[:2]):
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


def _check_one_decimal_mark(source: Path, records: list[Record]) -> None:
    """Where both marks occur, one of them separates thousands, and 1,234 could be either."""
    times = [
        (line, _plain(cells.get(key, ""))) for line, cells in records for key in ("start", "end")
    ]
    numbers = [(line, time) for line, time in times if NUMBER.fullmatch(time)]
    commas = [(line, time) for line, time in numbers if "," in time]
    points = [(line, time) for line, time in numbers if "." in time]
    if commas and points:
        (line, time), (other_line, other) = max(commas[0], points[0]), min(commas[0], points[0])
        raise InputError(
            f"{source}: line {line}: {time} and {other} (line {other_line}) use different decimal"
            " marks; use one, and no thousands separator"
        )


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
    labels = [_name(place, label) for label in labels]
    if not any(labels) and (start is not None or "group" in cells):
        raise InputError(f"{place}: no label; for a clip with no event, write `background`")
    file = cells["file"].replace("\\", "/")
    for label in labels:
        yield Row(line, file, start, end, label, _name(place, cells.get("group", "")))


def normal_name(text: str) -> str:
    """So that `Fall`, `fall.` and `fall` are one label."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).rstrip(".")


def _name(place: str, text: str) -> str:
    if re.search(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]", text):
        raise InputError(f"{place}: {text[:40]!r} holds a line break or a control character")
    return normal_name(text)


def _seconds(place: str, column: str, text: str) -> float | None:
    if not text:
        return None
    if len(text) > 40 or not NUMBER.fullmatch(_plain(text)):
        raise InputError(f"{place}: {column} is {text[:40]!r}; write seconds from 0, such as 83.5")
    return float(_plain(text).replace(",", "."))


def _plain(number: str) -> str:
    """Without a thousands separator, where it cannot be a decimal mark."""
    number = unicodedata.normalize("NFKC", number)
    match = THOUSANDS.fullmatch(number)
    return number.replace(match[1] or match[2], "") if match else number
