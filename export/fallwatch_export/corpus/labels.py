"""Label files to clips: which recording holds which events, and which group it belongs to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from fallwatch.errors import InputError
from fallwatch_export.corpus.label_formats import Row, read_rows

# Clips that have no group are dealt into groups of this name, numbered from 1.
BY_FILE = "by-file-"
BY_FILE_GROUPS = 5


@dataclass(frozen=True)
class Span:
    """Seconds from the start of the recording; None for both labels the whole clip."""

    start: float | None
    end: float | None
    label: str


@dataclass(frozen=True)
class Clip:
    """A recording. Its group means something only within its label file, `source`."""

    path: Path
    spans: tuple[Span, ...]
    group: str
    source: Path

    def renamed(self, labels: Mapping[str, str]) -> "Clip":
        spans = (replace(span, label=labels.get(span.label, span.label)) for span in self.spans)
        return replace(self, spans=tuple(spans))


def read_labels(paths: Iterable[str | Path]) -> list[Clip]:
    """Reads fallwatch CSV, Audacity label tracks and DCASE TSV. Every recording must exist."""
    clips: dict[Path, Clip] = {}
    for source in map(Path, paths):
        for clip in _clips_of(source):
            earlier = clips.setdefault(clip.path.resolve(), clip)
            if earlier is not clip:
                raise InputError(f"{source}: {clip.path} is already labelled in {earlier.source}")
    grouped = [clip for clip in clips.values() if clip.group]
    return grouped + deal_by_file([clip for clip in clips.values() if not clip.group])


def deal_by_file(clips: Iterable[Clip], groups: int = BY_FILE_GROUPS) -> list[Clip]:
    """Regroups clips so that each group has a like share of each kind of clip."""
    ordered = sorted(clips, key=lambda c: (sorted({span.label for span in c.spans}), c.path))
    return [replace(c, group=f"{BY_FILE}{i % groups + 1}") for i, c in enumerate(ordered)]


def _clips_of(source: Path) -> list[Clip]:
    rows = read_rows(source)
    grouped = any(row.group for row in rows)
    by_recording: dict[Path, list[Row]] = defaultdict(list)
    for row in rows:
        place = f"{source}: line {row.line}"
        path = source.parent / row.file
        if not _is_file(path):
            raise InputError(f"{place}: no such recording: {str(path)!r}")
        if grouped and not row.group:
            raise InputError(f"{place}: no group, though other rows have one")
        by_recording[path].append(row)
        first = by_recording[path][0]
        if row.group != first.group:
            raise InputError(
                f"{place}: {row.file} is in group {row.group!r} here"
                f" but {first.group!r} on line {first.line}"
            )
    return [Clip(path, _spans(rows), rows[0].group, source) for path, rows in by_recording.items()]


def _spans(rows: list[Row]) -> tuple[Span, ...]:
    spans = {Span(row.start, row.end, row.label) for row in rows if row.label}
    return tuple(sorted(spans, key=lambda span: (span.start or 0, span.end or 0, span.label)))


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # a name too long to be one
        return False
