"""What the daemon's children do. Imports wait for the job, to keep the alarm's process small."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fallwatch import child
from fallwatch.alarm.watch import condition_of
from fallwatch.daemon.feed import Ends
from fallwatch.detect.events import Condition, Event, Status
from fallwatch.senses import SENSES, Sense

if TYPE_CHECKING:
    from fallwatch.capture.signals import Block, Frame
    from fallwatch.config import Config
    from fallwatch.daemon.observed import Shows

    Item = Block | Frame
    Items = Iterator[Item]
    # Gives a model's detector, and the senses by which it finds falls.
    DetectorLoader = Callable[[Path | None, Config], tuple[Shows, tuple[Sense, ...]]]

BEAT_SECONDS = 1.0
PROBE_SECONDS = 60
COMMON_MODULES = (__name__, "fallwatch.daemon.wire")


@dataclass(frozen=True)
class Source:
    """`read` gives items in monotonic time. `sense` is a device's; a replay has none."""

    name: str
    read: Callable[[], Items]
    sense: Sense | None = None


@dataclass(frozen=True)
class Sensed:
    """From analysis: with each event, and otherwise once a beat."""

    events: list[Event]
    status: Status
    lagging: bool = False
    lowered_frame_rate: float | None = None
    fall_senses: tuple[Sense, ...] = SENSES

    @property
    def watching(self) -> bool:
        """A working microphone is no comfort in the dark if the model finds no fall by sound."""
        return any(condition_of(self.status, sense) is Condition.OK for sense in self.fall_senses)


def devices(config: Config) -> list[Source]:
    camera = partial(_camera, config.camera.source, config.camera.rotation)
    sources = [
        Source("microphone", partial(_microphone, config.microphone.device), "sound"),
        Source("camera", camera, "video"),
    ]
    return [source for source in sources if source.sense in config.senses]


def recording(path: Path | None) -> list[Source]:
    """None is the generated scene. Raises InputError for what is no recording."""
    if path:
        child.call(partial(_probe, path), PROBE_SECONDS)
    return [Source("replay", partial(_replay, path))]


def capture(read: Callable[[], Items], ends: Ends) -> Iterator[None]:
    """Beats only while the source delivers."""
    from fallwatch.daemon import wire

    next_beat = 0.0
    for item in read():
        wire.send(ends, item)
        if (now := time.monotonic()) >= next_beat:
            next_beat = now + BEAT_SECONDS
            yield None


def analyse(
    load: DetectorLoader, model: Path | None, config: Config, ends: Ends, live: int
) -> Iterator[Sensed]:
    from fallwatch.daemon.analysis import Analysis
    from fallwatch.daemon.observed import Observed

    detector, fall_senses = load(model, config)
    for sensed in Analysis(Observed(detector, config, live), ends).run():
        yield replace(sensed, fall_senses=fall_senses)


def load_detector(model: Path | None, config: Config) -> tuple[Shows, tuple[Sense, ...]]:
    from fallwatch.daemon.fitness import fit_detector

    fit = fit_detector(model, config)
    return fit.detector, fit.fall_senses


def _microphone(name: str) -> Items:
    from fallwatch.capture.microphone import read_microphone

    return read_microphone(name)


def _camera(source: str, rotation: int) -> Items:
    from fallwatch.capture.camera import read_camera

    return read_camera(source, rotation)


def _probe(path: Path) -> Iterator[None]:
    from fallwatch.capture.files import probe

    probe(path)
    yield None


def _replay(path: Path | None) -> Items:
    from fallwatch.capture.replay import replay

    if path is None:
        from fallwatch.demo.scene import scene

        return replay(scene())
    from fallwatch.capture.files import read_media

    return replay(read_media(path))
