"""Events from multi-stream and coupled HMMs over sound and video (Zhuang 2011, chapter 4)."""

import math
from collections import deque
from dataclasses import replace
from typing import Literal

import msgspec

from fallwatch.capture.signals import FRAME_RATE
from fallwatch.detect.clock import Tick
from fallwatch.detect.events import BACKGROUND, Event
from fallwatch.features.two_streams import FEATURE_LAG_SECONDS, Stream, StreamSettings
from fallwatch.models.decoder import Segment
from fallwatch.models.hmm import HmmDecoder, HmmSpec, Streams
from fallwatch.models.reduction import Reduction
from fallwatch.models.tables import Tables
from fallwatch.models.tandem import TandemSpec
from fallwatch.senses import SENSES, Sense

# An event is told when it ends, or when it has gone on for this long.
LONGEST_SECONDS = 5
# A log-likelihood ratio this far above the threshold scores 0.88.
SCORE_NATS = 20.0

Sensed = Literal["sound", "video", "both"]


class AudiovisualSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    features: StreamSettings
    hmm: HmmSpec  # its streams are named after the senses
    thresholds: dict[Sensed, float]  # the least log-likelihood ratio, by what was sensed
    tandem: TandemSpec | None = None  # each stream has a net of this shape, or else a linear map

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(label for label in self.hmm.labels if label != BACKGROUND)

    @property
    def senses(self) -> tuple[Sense, ...]:
        return tuple(sense for sense in SENSES if sense in self.hmm.widths)

    def margin_of(self, event: Event) -> float:
        """How far an `EventFinder`'s event is above its threshold, in nats."""
        return event.score - self.thresholds[_key(event.sensed)]


class EventFinder:
    """Reduced rows in, events out. Their scores are log-likelihood ratios, with no threshold."""

    def __init__(self, spec: AudiovisualSpec, tables: Tables) -> None:
        self._decoder = HmmDecoder(spec.hmm, tables.under("hmm"))
        self._senses = spec.senses
        self._rate = spec.features.rows_per_second
        self._rows = self._origin = self._told_until = 0
        # (first row, end row, senses) of as many pushes as an event can reach back over.
        reach = spec.hmm.decoding.lag // spec.features.rows_per_tick + LONGEST_SECONDS * FRAME_RATE
        self._pushes: deque[tuple[int, int, list[Sense]]] = deque(maxlen=reach)

    def push(self, streams: Streams, rows: int) -> list[Event]:
        present = [sense for sense in self._senses if streams.get(sense) is not None]
        self._pushes.append((self._rows, self._rows + rows, present))
        self._rows += rows
        segments = self._decoder.push(streams) if present else self._decoder.skip(rows)
        going = self._decoder.open_segment
        if going and going.end - going.start >= LONGEST_SECONDS * self._rate:
            segments.append(going)
        return self._events(segments)

    def finish(self) -> list[Event]:
        """Decides what is open. The next push starts another recording, at time 0."""
        events = self._events(self._decoder.finish())
        self._origin = self._rows
        return events

    def _events(self, segments: list[Segment]) -> list[Event]:
        events = []
        for segment in segments:
            if segment.label != BACKGROUND and segment.start >= self._told_until:
                self._told_until = segment.end
                start, end, now = map(self._seconds, (segment.start, segment.end, self._rows))
                sensed = self._sensed(segment)
                events.append(Event(start, end, segment.label, segment.score, now, sensed))
        return events

    def _seconds(self, row: int) -> float:
        return max((row - self._origin) / self._rate - FEATURE_LAG_SECONDS, 0)

    def _sensed(self, segment: Segment) -> tuple[Sense, ...]:
        """The senses that worked for at least half as much of it as the best one did."""
        rows = dict.fromkeys(self._senses, 0)
        for first, end, present in self._pushes:
            for sense in present:
                rows[sense] += max(min(end, segment.end) - max(first, segment.start), 0)
        return tuple(sense for sense in rows if 2 * rows[sense] >= max(rows.values()))


class Audiovisual:
    def __init__(self, spec: AudiovisualSpec, tables: Tables) -> None:
        if len(spec.senses) < len(spec.hmm.widths):
            tables.refuse("hmm", f"its streams must be named {' or '.join(SENSES)}")
        self._spec = spec
        self._finder = EventFinder(spec, tables)
        self._streams = {sense: Stream(sense, spec.features) for sense in spec.senses}
        self._reductions = {
            sense: Reduction(tables.under(sense), stream.width, spec.tandem)
            for sense, stream in self._streams.items()
        }
        for sense, reduction in self._reductions.items():
            if reduction.width != spec.hmm.widths[sense]:
                tables.refuse(f"{sense}.projection", "does not give the width that the HMMs take")
        needed = {*spec.senses, _key(spec.senses)}
        if not all(math.isfinite(spec.thresholds.get(key, math.nan)) for key in needed):
            tables.refuse("thresholds", f"must give a number for {', '.join(sorted(needed))}")
        self._ticks = 0
        self._now = 0.0

    def step(self, tick: Tick) -> list[Event]:
        self._now = tick.end
        return self._sure(self._find(tick))

    def finish(self) -> list[Event]:
        late = range(self._spec.features.ahead_ticks)
        events = [event for _ in late for event in self._find(Tick(self._ticks, None, None))]
        return self._sure(events + self._finder.finish())

    def _find(self, tick: Tick) -> list[Event]:
        streams: Streams = {
            sense: self._reductions[sense].of(rows)
            for sense, stream in self._streams.items()
            if (rows := stream.push(tick)) is not None
        }
        self._ticks += 1
        if self._ticks <= self._spec.features.ahead_ticks:
            return []
        return self._finder.push(streams, self._spec.features.rows_per_tick)

    def _sure(self, events: list[Event]) -> list[Event]:
        margins = [(e, self._spec.margin_of(e)) for e in events]
        return [
            replace(event, score=(1 + math.tanh(margin / SCORE_NATS)) / 2, emitted=self._now)
            for event, margin in margins
            if margin >= 0
        ]


def _key(senses: tuple[Sense, ...]) -> Sensed:
    return senses[0] if len(senses) == 1 else "both"
