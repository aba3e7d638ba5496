"""Days of stream time as fast as they will go, in one process, on a simulated clock.

The pacers, the feed, the analysis loop, the alarm, the store, MQTT and a webhook are the daemon's.
The devices are simulated, with crystals that are out in opposite directions. Each minute a flash
and a click happen together. Each hour the demo's scene plays, and someone answers the alarm.

python benchmarks/soak.py [--days 7] [--model]
"""

import argparse
import contextlib
import itertools
import os
import queue
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fallwatch.alarm.terms import Action, Command, State
from fallwatch.capture.pacing import FramePacer, SoundPacer
from fallwatch.capture.signals import FRAME_RATE, SAMPLE_RATE, Block, Frame
from fallwatch.config import Config, Mqtt, Webhook
from fallwatch.daemon import jobs, wire
from fallwatch.daemon.analysis import Analysis, Detects
from fallwatch.daemon.feed import Ends, Feed
from fallwatch.daemon.state_dir import identity_in
from fallwatch.daemon.station import Station
from fallwatch.demo.figure import ENTERS_AT, LANDS_AT
from fallwatch.demo.scene import scene
from fallwatch.detect.clock import Clock
from fallwatch.detect.events import FALL, Condition, Event, Status

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.servers import Mosquitto, Receiver

HOUR, TICK_SAMPLES = 3600, SAMPLE_RATE // FRAME_RATE
SOUND_TICK, VIDEO_TICK = 0.1 * (1 - 100e-6), 0.1 * (1 + 80e-6)
CLICK = np.float32(0.0123)


class Probe:
    """Times each flash against its click. With no `model`, it calls a fall once an hour."""

    def __init__(self, model: Detects | None) -> None:
        self._model, self._clock = model, Clock()
        self._click = self._flash = -100.0
        self._status = Status(Condition.OK, Condition.OK)
        self.offsets: list[float] = []
        self.gaps = 0

    @property
    def status(self) -> Status:
        return self._model.status if self._model else self._status

    def advance(self, now: float) -> list[Event]:
        return []

    def feed(self, item: Block | Frame) -> list[Event]:
        events = self._model.feed(item) if self._model else []
        for tick in self._clock.feed(item):
            start, before = tick.index / FRAME_RATE, (self._click, self._flash)
            self.gaps += tick.samples is None
            if tick.samples is not None and 25 < start % 60 < 35:
                for position in np.flatnonzero(tick.samples == CLICK)[:1]:
                    self._click = start + position / SAMPLE_RATE
            if tick.picture is not None and tick.picture[0, 0] == 255:
                self._flash = start
            if before != (self._click, self._flash) and abs(self._click - self._flash) < 30:
                self.offsets.append(self._click - self._flash)
            if not self._model and tick.index % (HOUR * FRAME_RATE) == round(LANDS_AT * FRAME_RATE):
                events.append(Event(start - 1, start, FALL, 1.0, start, ("video",)))
                self._status = Status(Condition.OK, Condition.OK, last_activity=start)
        return events


def devices(ends: Ends) -> Iterator[float]:
    """Sends a second or so of both senses, and yields the time."""
    items = list(scene())
    sounds = [item.samples for item in items if isinstance(item, Block)]
    pictures = [item.picture for item in items if isinstance(item, Frame)]
    delays = itertools.cycle(np.random.default_rng(0).exponential(0.005, 9973).tolist())
    sound_pacer, frame_pacer, blocks, frames = SoundPacer(), FramePacer(), 0, 0

    def moment(seconds: float, count: int) -> int:
        tick = int(seconds % HOUR * FRAME_RATE)
        return tick if tick < len(sounds) else count % int(ENTERS_AT * FRAME_RATE)

    for now in itertools.count(1):
        while (start := blocks * SOUND_TICK) + SOUND_TICK <= now:
            samples = sounds[moment(start, blocks)]
            if (wait := (30 - start) % 60) < SOUND_TICK:
                samples = samples.copy()
                samples[int(wait / SOUND_TICK * TICK_SAMPLES)] = CLICK
            wire.send(ends, sound_pacer.stamp(samples, start + SOUND_TICK + next(delays)))
            blocks += 1
        while (taken := frames * VIDEO_TICK) <= now:
            picture = pictures[moment(taken, frames)]
            if (30 + VIDEO_TICK / 2 - taken) % 60 < VIDEO_TICK:
                picture = picture.copy()
                picture[0, 0] = 255
            if (stamp := frame_pacer.stamp(frames / FRAME_RATE, taken + next(delays))) is not None:
                wire.send(ends, Frame(stamp, picture))
            frames += 1
        yield now


def resources() -> str:
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
    descriptors = len(list(Path("/proc/self/fd").iterdir()))
    return f"{resident / 2**20:.1f} MiB, {descriptors} descriptors"


def soak(config: Config, receiver: Receiver, days: float, model: Detects | None) -> None:
    now, epoch, feed, probe = 0.0, time.time(), Feed(), Probe(model)
    inbox: queue.SimpleQueue = queue.SimpleQueue()
    identity = identity_in(Path(config.state_dir))
    station = Station(config, identity, now, inbox.put, lambda *_: None, lambda: epoch + now)
    analysis = Analysis(probe, feed.receiving, lambda: now)
    end = round(days * 24) * HOUR
    for now in devices(feed.sending):
        for sensed in analysis.step():
            station.handle(now, sensed)
        while not inbox.empty():
            station.handle(now, inbox.get())
        station.tick(now, {})
        if now % 600 == 0 and station.overview.incidents:
            station.handle(now, Command(Action.RESOLVE))
        if now % (end // 7) == 0:
            offsets = 1000 * np.array(probe.offsets)
            print(
                f"hour {now / HOUR:5.1f}: {resources()}, {receiver.states().count(State.ALARM)}"
                f" alarms, {probe.gaps} ticks without sound; click minus flash: mean"
                f" {offsets.mean():+.0f} ms, worst {abs(offsets).max():.0f} ms of {len(offsets)}",
                flush=True,
            )
            for kept in (probe.offsets, receiver.accepted, receiver.requests):
                kept.clear()
        if now >= end:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=float, default=7)
    parser.add_argument("--model", action="store_true", help="run the shipped model too")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        broker = stack.enter_context(Mosquitto(Path(folder)))
        receiver = stack.enter_context(Receiver())
        config = Config(
            state_dir=folder, mqtt=Mqtt(url=broker.url), webhooks=(Webhook(url=receiver.url),)
        )
        model = jobs.load_detector(None, config)[0] if arguments.model else None
        soak(config, receiver, arguments.days, model)


if __name__ == "__main__":
    main()
