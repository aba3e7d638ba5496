"""Knows a home's own bangs again, once the family has marked them "not a fall"."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fallwatch.capture.signals import FRAME_RATE, Samples
from fallwatch.detect.clock import TICK_SAMPLES, Tick
from fallwatch.detect.events import FALL, POSSIBLE_FALL, Event
from fallwatch.features.signature import SHAPE_WIDTH, bang_shape
from fallwatch.models.bundle import Bundle
from fallwatch.models.identity import ID_BYTES, model_id
from fallwatch.models.pca import Pca

Marked = Callable[[], Sequence[bytes]]

REMEMBERED_TICKS = 8 * FRAME_RATE
SECONDS_BEFORE, SECONDS_AFTER = 0.4, 0.3  # an event's times may be off by this much
# One mark may be a mistake, so a repeat must be near two; and nearer than to the model's falls.
MARKS_NEEDED, FALLS_COMPARED = 2, 3
STORED = np.dtype("<f2")


class Repeats:
    """Does nothing with a model that has no `repeats` part."""

    def __init__(self, bundle: Bundle, marked: Marked = tuple) -> None:
        self._marked = marked
        self._model = model_id(bundle.manifest.checksums)
        self._recent: deque[Samples | None] = deque(maxlen=REMEMBERED_TICKS)
        self._ticks = 0
        self._pca = None
        if bundle.manifest.repeats:
            tables = bundle.tables.under("repeats")
            self._pca = Pca(tables, SHAPE_WIDTH)
            self._falls = tables.array("falls", np.float16, (None, self._pca.width))
            if len(self._falls) < FALLS_COMPARED:
                tables.refuse("falls", f"needs at least {FALLS_COMPARED}")

    def hear(self, tick: Tick) -> None:
        self._recent.append(tick.samples)
        self._ticks = tick.index + 1

    def judge(self, events: list[Event]) -> list[Event]:
        """Signs each fall. One that was only heard, and is a repeat, becomes a possible fall."""
        return [self._judged(e) if e.label in (FALL, POSSIBLE_FALL) else e for e in events]

    def is_repeat(self, signature: bytes, marked: Sequence[bytes]) -> bool:
        usable = [m for m in marked if m.startswith(self._model) and len(m) == len(signature)]
        if len(usable) < MARKS_NEEDED:
            return False
        point, *marks = (np.frombuffer(m, STORED, offset=ID_BYTES) for m in (signature, *usable))
        to_marks, to_falls = (
            np.sort(np.linalg.norm(np.subtract(points, point, dtype=np.float32), axis=1))
            for points in (marks, self._falls)
        )
        return bool(to_marks[MARKS_NEEDED - 1] < to_falls[:FALLS_COMPARED].mean())

    def _judged(self, event: Event) -> Event:
        if not self._pca or all(samples is None for samples in self._recent):
            return event
        silence = np.zeros(TICK_SAMPLES, np.float32)
        sound = np.concatenate([silence if each is None else each for each in self._recent])
        began = (self._ticks - len(self._recent)) / FRAME_RATE
        start, end = event.start - began - SECONDS_BEFORE, event.end - began + SECONDS_AFTER
        if (shape := bang_shape(sound, start, end)) is None:
            return event
        signature = self._model + self._pca.of(shape[None]).astype(STORED).tobytes()
        only_heard = event.label == FALL and event.sensed == ("sound",)
        lowered = only_heard and self.is_repeat(signature, self._marked())
        return replace(event, label=POSSIBLE_FALL if lowered else event.label, signature=signature)
