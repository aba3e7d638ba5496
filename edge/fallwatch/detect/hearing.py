"""The part of a model that only listens: thesis chapter 2, and a spotter for falls."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from fallwatch.capture.signals import FRAME_RATE
from fallwatch.detect.clock import Tick
from fallwatch.detect.events import BACKGROUND, FALL, POSSIBLE_FALL, Event
from fallwatch.detect.sound_segments import STREAM, Piece, RescoringSpec, Segmenter
from fallwatch.detect.spotting import (
    LEAST_EVIDENCE,
    SMOOTHING_TICKS,
    FallSpotter,
    Spotting,
    log_odds,
    logistic,
)
from fallwatch.features.sound import SoundFeatures, SoundSettings
from fallwatch.features.sound_bands import Rows
from fallwatch.features.sound_levels import Gate
from fallwatch.models.hmm import HmmSpec
from fallwatch.models.tables import Tables
from fallwatch.models.tandem import Grid, TandemFeatures, TandemNet, TandemSpec, stride_of
from fallwatch.senses import Sense

Score = Annotated[float, Meta(ge=0, le=1)]
Coefficient = Annotated[float, Meta(ge=-1000, le=1000)]
# Ticks that are heard in one go. Most of the cost is for each call, and not for each row.
BatchTicks = Annotated[int, Meta(ge=1, le=5)]


class Reporting(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    longest_seconds: Annotated[float, Meta(ge=0.2, le=60)] = 5.0  # then it is emitted, though open
    drop_long: tuple[str, ...] = ()  # labels that are dropped instead
    least_score: Score = 0.0
    gate_db: Annotated[float, Meta(ge=0, le=60)] = 0.0  # rest while nothing rises by this; 0: never


class HearingSpec(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    sound: SoundSettings
    batch_ticks: BatchTicks = 1
    columns: tuple[Annotated[int, Meta(ge=0)], ...] = ()  # the features chosen; none means all
    tandem: TandemSpec | None = None
    hmm: HmmSpec
    rescoring: RescoringSpec | None = None
    spotting: Spotting | None = None
    reporting: Reporting = Reporting()
    # By label, the slope and intercept that turn a piece's strength into log odds of being right.
    calibration: dict[str, tuple[Coefficient, Coefficient]] = {}
    substituted_score: Score = 0.5

    def __post_init__(self) -> None:
        if max(self.columns, default=0) >= self.sound.width:
            raise ValueError("a column is beyond the features")
        if list(self.hmm.widths) != [STREAM]:
            raise ValueError(f"the HMM's one stream must be {STREAM!r}")
        if self.sound.rows_per_tick % self.stride:
            raise ValueError("the net's strides do not divide a tick")
        if self.reporting.gate_db and self.sound.kind != "contrast":
            raise ValueError("gate_db needs contrast features")
        if self.spotting and not (
            self.tandem and FALL in self.tandem.classes and self.rows_per_second == FRAME_RATE
        ):
            raise ValueError("spotting needs a net that gives one row a tick and knows falls")

    @property
    def labels(self) -> tuple[str, ...]:
        spotted = (FALL, POSSIBLE_FALL) if self.spotting else ()
        every = (*spotted, *self.hmm.labels, *(self.rescoring.labels if self.rescoring else ()))
        return tuple(label for label in dict.fromkeys(every) if label != BACKGROUND)

    @property
    def senses(self) -> tuple[Sense, ...]:
        return ("sound",)

    @property
    def stride(self) -> int:
        return stride_of(self.tandem.layers) if self.tandem else 1

    @property
    def batch_rows(self) -> int:
        """As the net gets them."""
        return self.batch_ticks * self.sound.rows_per_tick

    @property
    def rows_per_second(self) -> int:
        """As the HMM gets them."""
        return self.sound.rows_per_second // self.stride

    @property
    def lag_seconds(self) -> float:
        return (
            self.sound.lag_seconds
            + (self.tandem.delay if self.tandem else 0) / self.rows_per_second
        )

    def segmenter(self, tables: Tables) -> Segmenter:
        longest = round(self.reporting.longest_seconds * self.rows_per_second)
        classes = self.tandem.classes if self.tandem else ()
        return Segmenter(self.hmm, self.rescoring, classes, longest, tables)

    def event_of(self, piece: Piece, heard_until: float, now: float) -> Event | None:
        """None if the piece is not to be told."""
        start = max(piece.start / self.rows_per_second - self.lag_seconds, 0)
        end = min(piece.end / self.rows_per_second - self.lag_seconds, heard_until)
        slope, intercept = self.calibration.get(piece.label, (0, 0))
        score = logistic(slope * piece.strength + intercept)
        if piece.label != piece.first_label:
            score = self.substituted_score
        if piece.label == FALL:
            wanted = piece.is_first and not self.spotting
        else:
            wanted = piece.label != BACKGROUND and score >= self.reporting.least_score
        if (
            wanted
            and end > start
            and (piece.is_whole or piece.label not in self.reporting.drop_long)
        ):
            return Event(start, end, piece.label, score, now, ("sound",))
        return None


def grid_of(sound: SoundSettings, columns: tuple[int, ...]) -> Grid:
    if sound.kind == "contrast" and not columns:
        return Grid(sound.width // 2, 2)
    return Grid(len(columns) or sound.width, 1)


class Hearing:
    """Takes a tick at a time, and listens once it has `spec.batch_ticks` of them."""

    def __init__(self, spec: HearingSpec, tables: Tables) -> None:
        self._spec = spec
        self._features = SoundFeatures(spec.sound)
        self._columns = np.array(spec.columns) if spec.columns else None
        self._net = self._spotter = self._gate = None
        grid = grid_of(spec.sound, spec.columns)
        width, reach = grid.width, 0
        if spec.tandem:
            tandem = tables.under("tandem")
            self._net = TandemNet(spec.tandem, tandem, grid, spec.batch_rows)
            self._tandem = TandemFeatures(spec.tandem, tandem, width)
            width, reach = self._tandem.width, spec.tandem.reach
            if spec.spotting:
                self._fall = spec.tandem.classes.index(FALL)
                self._spotter = FallSpotter(spec.spotting, spec.lag_seconds)
        if width != spec.hmm.widths[STREAM]:
            tables.refuse("hmm", f"takes rows of {spec.hmm.widths[STREAM]}, but is given {width}")
        self._segmenter = spec.segmenter(tables)
        if spec.reporting.gate_db:
            self._gate = Gate(spec.sound.bands, spec.reporting.gate_db / spec.sound.range_db)
        lag_ticks = math.ceil(spec.lag_seconds * FRAME_RATE) + SMOOTHING_TICKS
        self._lag_ticks = lag_ticks + spec.batch_ticks - 1
        # By then the net remembers only the quiet, so it can wake with the history it has.
        self._wakeful_ticks = reach // spec.sound.rows_per_tick + lag_ticks
        self._batch: list[Tick] = []
        self._quiet_ticks = 0
        self._deaf_ticks = self._lag_ticks
        self._now = self._heard_until = 0.0
        self._evidence: float | None = None

    @property
    def fall_evidence(self) -> float | None:
        """The last batch's highest log odds of a fall; None if it cannot say."""
        return None if self._deaf_ticks > self._lag_ticks else self._evidence

    def step(self, tick: Tick) -> list[Event]:
        self._now = tick.end
        if tick.samples is None:
            self._deaf_ticks += 1
        else:
            self._deaf_ticks, self._heard_until = 0, tick.end
        return self._gather(tick)

    def finish(self) -> list[Event]:
        ended = round(self._now * FRAME_RATE)
        silence = (Tick(ended + ticks, None, None) for ticks in range(self._lag_ticks))
        events = [event for tick in silence for event in self._gather(tick)]
        if self._spotter:
            events += map(self._told_now, self._spotter.finish(self._now))
        return events + self._events(self._segmenter.skip())

    def _gather(self, tick: Tick) -> list[Event]:
        self._batch.append(tick)
        if len(self._batch) < self._spec.batch_ticks:
            return []
        batch, self._batch = self._batch, []
        heard = [tick.samples for tick in batch if tick.samples is not None]
        if len(heard) == len(batch):
            rows = self._features.push(np.concatenate(heard))
        else:
            rows = np.concatenate([self._features.push(tick.samples) for tick in batch])
        stirred = heard and (not self._gate or self._gate.is_open(rows))
        self._quiet_ticks = 0 if stirred else self._quiet_ticks + len(batch)
        if self._quiet_ticks > self._wakeful_ticks:
            events = self._spot(batch, [LEAST_EVIDENCE] * len(batch))
            return events + self._events(self._segmenter.skip(len(rows) // self._spec.stride))
        return self._analyse(batch, rows if self._columns is None else rows.take(self._columns, 1))

    def _analyse(self, batch: list[Tick], rows: Rows) -> list[Event]:
        events, log_posteriors = [], None
        if self._net:
            log_posteriors = self._net.push(rows)
            rows = self._tandem.push(rows, log_posteriors)
            if self._spotter:
                events = self._spot(batch, map(log_odds, log_posteriors[:, self._fall].tolist()))
        return events + self._events(self._segmenter.push(rows, log_posteriors))

    def _spot(self, batch: list[Tick], fall_odds: Iterable[float]) -> list[Event]:
        if not self._spotter:
            return []
        events, self._evidence = [], LEAST_EVIDENCE
        for tick, odds in zip(batch, fall_odds, strict=True):
            events += self._spotter.push(odds, tick.end)
            self._evidence = max(self._evidence, self._spotter.evidence)
        return list(map(self._told_now, events))

    def _told_now(self, event: Event) -> Event:
        now = self._now
        return replace(event, start=min(event.start, now), end=min(event.end, now), emitted=now)

    def _events(self, pieces: list[Piece]) -> list[Event]:
        told = (self._spec.event_of(piece, self._heard_until, self._now) for piece in pieces)
        return [event for event in told if event] if pieces else []
