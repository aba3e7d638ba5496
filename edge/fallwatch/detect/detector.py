"""Blocks and frames in, events out. Files, the daemon and evaluation all go through this."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import FRAME_RATE, Block, Frame
from fallwatch.detect.audiovisual import Audiovisual
from fallwatch.detect.clock import Clock, Tick
from fallwatch.detect.events import FALL, FOOTSTEPS, Condition, Event, Posture, Status
from fallwatch.detect.fusion import Fusion
from fallwatch.detect.hearing import Hearing
from fallwatch.detect.repeats import Marked, Repeats
from fallwatch.detect.sensitivity import Sensitivity
from fallwatch.detect.watching import Watching
from fallwatch.detect.zones import Zone
from fallwatch.features.picture_health import PictureHealth
from fallwatch.features.sound_health import SoundHealth
from fallwatch.models.bundle import Bundle
from fallwatch.senses import SENSES, Sense

# A picture this old may be a camera that has frozen and is not yet known to have.
LIVE_TICKS = 2 * FRAME_RATE


class Part(Protocol):
    def step(self, tick: Tick) -> list[Event]: ...

    def finish(self) -> list[Event]: ...


class Detector:
    """Building one checks every table of the bundle, and raises InputError if one is wrong."""

    def __init__(
        self,
        bundle: Bundle,
        senses: Sequence[Sense] = SENSES,
        zones: Sequence[Zone] = (),
        sensitivity: Sensitivity = "normal",
        usual_view: bytes | None = None,
        marked: Marked = tuple,
    ) -> None:
        manifest, tables = bundle.manifest, bundle.tables
        self._senses = senses
        self._fall_labels = manifest.fall_labels
        self._uses_video = "video" in manifest.streams
        self._hearing = self._watching = None
        self._parts: list[Part] = []
        if manifest.hearing and "sound" in senses:
            self._hearing = Hearing(manifest.hearing, tables.under("hearing"))
            self._parts.append(self._hearing)
        if manifest.audiovisual:
            self._parts.append(Audiovisual(manifest.audiovisual, tables.under("audiovisual")))
        if manifest.watching and "video" in senses:
            self._watching = Watching(
                manifest.watching, tables.under("watching"), zones, sensitivity, usual_view
            )
            self._parts.append(self._watching)
        self._clock = Clock()
        self._fusion = Fusion()
        self._repeats = Repeats(bundle, marked)
        self._sound_health, self._picture_health = SoundHealth(), PictureHealth()
        self._sound = self._picture = Condition.ABSENT
        self._now = 0.0
        self._last_activity: float | None = None

    @property
    def status(self) -> Status:
        watching = self._watching
        return Status(
            hearing=self._sound,
            seeing=self._picture,
            posture=watching.posture if watching else Posture.UNKNOWN,
            last_activity=self._last_activity,
            view_changed=watching is not None and watching.view.changed,
        )

    @property
    def outline(self) -> NDArray[np.bool_] | None:
        """Which cells of the picture are moving."""
        return self._watching.outline if self._watching else None

    @property
    def fall_chance(self) -> float:
        """From 0 to 1: how much the last moments look like a fall."""
        return self._watching.fall_chance if self._watching else 0.0

    @property
    def usual_view(self) -> bytes | None:
        """Where the room's edges lie. Kept with the zones, it shows a camera moved while off."""
        return self._watching.view.usual if self._watching else None

    def feed(self, item: Block | Frame) -> list[Event]:
        if ("sound" if isinstance(item, Block) else "video") not in self._senses:
            return []
        return self._run(self._clock.feed(item))

    def advance(self, now: float) -> list[Event]:
        """Lets stream time pass, so that senses that have stopped are noticed."""
        return self._run(self._clock.advance(now))

    def finish(self) -> list[Event]:
        """Decides whatever is still open when a recording ends."""
        events = self._run(self._clock.finish())
        closing = [event for part in self._parts for event in part.finish()]
        return events + self._merge(closing, last=True)

    def _run(self, ticks: Iterable[Tick]) -> list[Event]:
        return [event for tick in ticks for event in self._step(tick)]

    def _step(self, tick: Tick) -> list[Event]:
        self._now = tick.end
        self._sound = self._sound_health.judge(tick.samples)
        self._picture = self._picture_health.judge(tick.picture)
        if self._sound is not Condition.OK or self._picture is not Condition.OK:
            samples = tick.samples if self._sound is Condition.OK else None
            tick = Tick(
                tick.index, samples, tick.picture if self._picture is Condition.OK else None
            )
        self._repeats.hear(tick)
        events = [event for part in self._parts for event in part.step(tick)]
        if self._watching and self._hearing:
            self._watching.heard_odds = self._fusion.heard_odds(self._hearing.fall_evidence)
        seen = self._watching is not None and self._watching.person_moved_at == tick.index
        if seen or any(event.label == FOOTSTEPS for event in events):
            self._last_activity = self._now
        return self._merge(events, last=False)

    def _merge(self, events: list[Event], last: bool) -> list[Event]:
        if not events and not self._fusion.is_waiting:
            return []
        named = [replace(e, label=FALL) if e.label in self._fall_labels else e for e in events]
        live = self._picture is Condition.OK and self._picture_health.ticks_unchanged <= LIVE_TICKS
        return self._fusion.merge(
            self._repeats.judge(named), self._now, self._uses_video and live, last
        )


def detect_events(
    bundle: Bundle,
    items: Iterable[Block | Frame],
    senses: Sequence[Sense] = SENSES,
    zones: Sequence[Zone] = (),
) -> Iterator[Event]:
    """The events of a whole recording."""
    detector = Detector(bundle, senses, zones)
    for item in items:
        yield from detector.feed(item)
    yield from detector.finish()
