"""Tables of text as people and their spreadsheets save them: any separator, title or decimal."""

import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fallwatch.errors import InputError

LARGEST_FILE = 64 << 20
SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 30
LONGEST_NUMBER = 40
NUMBER = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)
THOUSANDS = re.compile(r"\d{1,3}([ ',.])\d{3}(?!\1)[.,]\d+|\d{1,3}([ '])\d{3}")
UNIT = re.compile(r"[(\[](s|secs?|seconds|px|pixels)[)\]]")

Headings = Mapping[str, Sequence[str]]  # the names that each column goes by
Record = tuple[int, dict[str, str]]  # a line's number, and its cells by column


@dataclass(frozen=True)
class Table:
    source: Path
    text: str
    headings: Headings
    separator: str
    header_line: int
    columns: list[str]  # an unknown one keeps its heading

    @property
    def place(self) -> str:
        return f"{self.source}: line {self.header_line}"

    def check_spelling(self, optional: Sequence[str]) -> None:
        """A misspelt heading must not pass for a column that was left out."""
        unknown = [column for column in self.columns if column and column not in self.headings]
        for column in optional:
            alike = [name for name in unknown if _alike(name, self.headings[column])]
            if alike and column not in self.columns:
                raise InputError(f"{self.place}: is column {alike[0]!r} meant to be {column!r}?")

    def records(self) -> Iterator[Record]:
        """Without empty rows, comments and repeats of the header."""
        for column in self.headings:
            if self.columns.count(column) > 1:
                raise InputError(f"{self.place}: two columns give the {column}")
        body = io.StringIO("".join(self.text.split("\n", self.header_line)[self.header_line :]))
        reader = csv.reader(body, delimiter=self.separator, skipinitialspace=True)
        line = self.header_line + 1
        try:
            for cells in reader:
                if any(cell.strip() for cell in cells[len(self.columns) :]):
                    raise InputError(
                        f"{self.source}: line {line}: {len(cells)} cells under"
                        f" {len(self.columns)} headings; quote a cell with {self.separator!r}"
                    )
                record = {c: cell.strip() for c, cell in zip(self.columns, cells, strict=False)}
                if any(record.values()) and not self._is_remark(cells):
                    yield line, record
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{self.source}: line {line}: {error}") from None

    def _is_remark(self, cells: list[str]) -> bool:
        if cells[0].startswith("#") and not any(cells[1:]):
            return True
        return len(cells) == len(self.columns) and all(
            _column(cell, self.headings) == column
            for cell, column in zip(cells, self.columns, strict=True)
        )


def find_table(source: Path, text: str, headings: Headings, needed: Sequence[str]) -> Table | None:
    """The table under the first line that has a heading for each of the `needed` columns."""
    for line, content in enumerate(text.split("\n", HEADER_WITHIN_LINES)[:HEADER_WITHIN_LINES], 1):
        for separator in SEPARATORS:
            columns = [_column(heading, headings) for heading in content.split(separator)]
            if set(needed) <= set(columns):
                return Table(source, text, headings, separator, line, columns)
    return None


def _column(heading: str, headings: Headings) -> str:
    """The column that a heading such as `"Start time (s)"` names, or the heading itself."""
    name = re.sub(r"[\s-]+", "_", UNIT.sub("", heading.lower())).strip("\"'#*:_")
    return next((column for column, names in headings.items() if name in names), name)


def _alike(heading: str, names: Sequence[str]) -> bool:
    return any(name in heading.split("_") for name in names) or bool(
        difflib.get_close_matches(heading, names, cutoff=0.75)
    )


def check_one_decimal_mark(source: Path, records: list[Record], columns: Sequence[str]) -> None:
    """Where both marks occur, one of them separates thousands, and 1,234 could be either."""
    cells = [(line, _plain(row.get(key, ""))) for line, row in records for key in columns]
    numbers = [(line, cell) for line, cell in cells if NUMBER.fullmatch(cell.removeprefix("-"))]
    commas = [(line, cell) for line, cell in numbers if "," in cell]
    points = [(line, cell) for line, cell in numbers if "." in cell]
    if commas and points:
        (line, cell), (other_line, other) = max(commas[0], points[0]), min(commas[0], points[0])
        raise InputError(
            f"{source}: line {line}: {cell} and {other} (line {other_line}) use different decimal"
            " marks; use one, and no thousands separator"
        )


def number_in(text: str, signed: bool = False) -> float | None:
    """None if the cell is not a number."""
    negative = signed and text.startswith(("-", "\N{MINUS SIGN}"))
    digits = _plain(text[negative:])
    if len(text) > LONGEST_NUMBER or not NUMBER.fullmatch(digits):
        return None
    return float(digits.replace(",", ".")) * (-1 if negative else 1)


def _plain(number: str) -> str:
    """Without a thousands separator, where it cannot be a decimal mark."""
    number = unicodedata.normalize("NFKC", number)
    match = THOUSANDS.fullmatch(number)
    return number.replace(match[1] or match[2], "") if match else number


def name_in(place: str, text: str) -> str:
    if re.search(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]", text):
        raise InputError(f"{place}: {text[:40]!r} holds a line break or a control character")
    return normal_name(text)


def normal_name(text: str) -> str:
    """So that `Fall`, `fall.` and `fall` are one label."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).rstrip(".")
