"""Decodes sound into segments of bounded length, and gives them a second opinion (thesis 2.4)."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from fallwatch.detect.events import BACKGROUND
from fallwatch.detect.spotting import log_odds
from fallwatch.features.sound_bands import Rows
from fallwatch.models.decoder import Segment
from fallwatch.models.hmm import HmmDecoder, HmmSpec
from fallwatch.models.supervector import Supervectors
from fallwatch.models.svm import Svm
from fallwatch.models.tables import Tables

STREAM = "sound"
RowCount = Annotated[int, Meta(ge=1, le=100_000)]


class RescoringSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    labels: tuple[str, ...]
    substitutable: tuple[str, ...]  # the first-pass labels that the SVM may replace
    window: RowCount  # background is rescored in windows of this many rows


class Piece(NamedTuple):
    """A segment, or part of a long one. `strength` grows with the first pass's certainty."""

    start: int
    end: int
    label: str
    first_label: str
    strength: float
    is_first: bool
    is_whole: bool


class Segmenter:
    """No piece is longer than `longest` rows, so none waits on a sound that does not end.

    `classes` are those of the tandem net, if there is one.
    """

    def __init__(
        self,
        hmm: HmmSpec,
        rescoring: RescoringSpec | None,
        classes: Sequence[str],
        longest: int,
        tables: Tables,
    ) -> None:
        self._decoder = HmmDecoder(hmm, tables.under("hmm"))
        self._classes, self._longest = classes, longest
        self._substitutable = rescoring.substitutable if rescoring else ()
        self._window = rescoring.window if rescoring else longest
        if rescoring:
            self._supervectors = Supervectors(tables.under("supervector"), hmm.widths[STREAM])
            self._svm = Svm(rescoring.labels, tables.under("svm"), self._supervectors.size)
        self._told = 0
        self._untold = np.empty((0, hmm.widths[STREAM]), np.float32)
        self._untold_posteriors: list[list[float]] = []

    def push(self, rows: Rows, log_posteriors: Rows | None = None) -> list[Piece]:
        if log_posteriors is not None:
            self._untold_posteriors += log_posteriors.tolist()
        if self._substitutable:
            self._untold = np.concatenate((self._untold, rows))
        pieces = self._closed(self._decoder.push({STREAM: rows}))
        if still_open := self._decoder.open_segment:
            pieces += self._cut(still_open, closed=False)
        return pieces

    def skip(self, rows: int = 0) -> list[Piece]:
        """Decides what is open, then lets `rows` pass unheard."""
        pieces = self._closed(self._decoder.skip(rows))
        self._told += rows
        return pieces

    def _closed(self, segments: list[Segment]) -> list[Piece]:
        return [piece for segment in segments for piece in self._cut(segment, closed=True)]

    def _cut(self, segment: Segment, closed: bool) -> list[Piece]:
        quiet = segment.label == BACKGROUND
        limit = self._window if quiet else self._longest
        pieces = []
        while segment.end - self._told > (0 if closed else limit):
            start, end = self._told, min(self._told + limit, segment.end)
            rows, self._untold = self._untold[: end - start], self._untold[end - start :]
            strength = self._strength(segment, end - start)
            del self._untold_posteriors[: end - start]
            self._told, label = end, segment.label
            if label in self._substitutable:
                label = self._svm.classify(self._supervectors.of(rows))
            if label != BACKGROUND or not quiet:
                is_first = quiet or start == segment.start
                is_whole = quiet or (is_first and closed and end == segment.end)
                pieces.append(Piece(start, end, label, segment.label, strength, is_first, is_whole))
        return pieces

    def _strength(self, segment: Segment, rows: int) -> float:
        """The net's peak weighs a label against all others; the HMM's ratio, only background."""
        if segment.label in self._classes:
            column = self._classes.index(segment.label)
            return log_odds(max(row[column] for row in self._untold_posteriors[:rows]))
        return math.asinh(segment.score * rows / (segment.end - segment.start))
