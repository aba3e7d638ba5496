"""Sound and video features as rows at one rate."""

from collections import deque
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from fallwatch.capture.signals import FRAME_RATE
from fallwatch.detect.clock import Tick
from fallwatch.features.flow import Flow
from fallwatch.features.motion import MotionFeatures
from fallwatch.features.pyramid import PyramidFeatures
from fallwatch.features.sound import SoundFeatures, SoundSettings
from fallwatch.features.sound_bands import Rows
from fallwatch.senses import Sense

# Both front ends describe what happened about this long before the time of their rows.
FEATURE_LAG_SECONDS = 0.1


class Context(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Describes each tick by the means of `blocks` runs of `block_ticks` around it."""

    blocks: Annotated[int, Meta(ge=1, le=50)] = 10
    block_ticks: Annotated[int, Meta(ge=1, le=50)] = 3
    ahead_ticks: Annotated[int, Meta(ge=0, le=50)] = 10


class StreamSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    sound: SoundSettings = SoundSettings(window_ms=30, hop_ms=20)
    video: Literal["motion", "pyramid"] = "pyramid"
    context: Context | None = None

    @property
    def rows_per_tick(self) -> int:
        return 1 if self.context else self.sound.rows_per_tick

    @property
    def rows_per_second(self) -> int:
        return self.rows_per_tick * FRAME_RATE

    @property
    def ahead_ticks(self) -> int:
        """How many ticks late a tick's rows come."""
        return self.context.ahead_ticks if self.context else 0


class Stream:
    """One sense's rows for the tick `ahead_ticks` ago; None if the sense was not working then."""

    def __init__(self, sense: Sense, settings: StreamSettings) -> None:
        self._source = _Sound(settings) if sense == "sound" else _Video(settings)
        self._context = context = settings.context
        self.width = self._source.width
        if context:
            self._recent = np.zeros((context.blocks * context.block_ticks, self.width), np.float32)
            self._worked = deque([False] * (context.ahead_ticks + 1), context.ahead_ticks + 1)
            self.width *= context.blocks

    def push(self, tick: Tick) -> Rows | None:
        rows = self._source.push(tick)
        if not self._context:
            return rows
        self._recent[:-1] = self._recent[1:]
        # Zeros are a still picture, and sound at its running mean.
        self._recent[-1] = 0 if rows is None else rows[0]
        self._worked.append(rows is not None)
        if not self._worked[0]:
            return None
        blocks = self._recent.reshape(self._context.blocks, self._context.block_ticks, -1)
        return blocks.sum(1).reshape(1, -1) / np.float32(self._context.block_ticks)


class _Sound:
    """With a context, a tick is one row: the mean of its rows, and their maximum."""

    def __init__(self, settings: StreamSettings) -> None:
        self._features = SoundFeatures(settings.sound)
        self._pooled = settings.context is not None
        self.width = self._features.width * (2 if self._pooled else 1)

    def push(self, tick: Tick) -> Rows | None:
        rows = self._features.push(tick.samples)
        if tick.samples is None:
            return None
        return np.concatenate([rows.mean(0), rows.max(0)])[None] if self._pooled else rows


class _Video:
    """Interpolated from the last tick's row to this tick's."""

    def __init__(self, settings: StreamSettings) -> None:
        self._flow = Flow()
        self._features = MotionFeatures() if settings.video == "motion" else PyramidFeatures()
        self.width = self._features.width
        steps = settings.rows_per_tick
        self._shares = np.arange(1, steps + 1, dtype=np.float32)[:, None] / steps
        self._last: Rows | None = None

    def push(self, tick: Tick) -> Rows | None:
        field = self._flow.push(tick.picture)
        if field is None:
            self._last = None
            return None
        row = self._features.push(field)
        before, self._last = row if self._last is None else self._last, row
        return before + self._shares * (row - before)
