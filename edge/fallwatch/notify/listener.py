"""A terminal that shows and sounds the alerts of every sensor on a broker."""

import contextlib
import json
import math
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial

import msgspec

from fallwatch import child
from fallwatch.alarm.terms import Action, Command, Report, State
from fallwatch.config import Mqtt
from fallwatch.notify.broker import Broker
from fallwatch.notify.outbox import Undelivered
from fallwatch.notify.overview import Overview
from fallwatch.notify.topics import OFFLINE, Topic

SOUND_EVERY_SECONDS = 5
# A listener that has lost its broker hears nothing, and that is worth a sound too.
LOST_SECONDS = 3
LOST_SOUND_EVERY_SECONDS = 60
REMEMBERED_REPORTS = 10_000


def _siren() -> Iterator[float]:
    import numpy as np

    from fallwatch.notify import voice

    yield from voice.play(np.tile(voice.rising_tone(repeat=3), 3))


class Listener:
    def __init__(self, settings: Mqtt, as_json: bool, silent: bool) -> None:
        self._as_json, self._silent = as_json, silent
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._shown: dict[tuple[str, int], None] = {}  # an ordered set
        self._alarms: dict[str, Report] = {}
        self._names: dict[str, str] = {}
        self._offline: set[str] = set()
        self._sounded_at = -math.inf
        self._sounding: threading.Thread | None = None
        self._connected_at = time.monotonic()
        self._fault: str | None = ""
        # The state comes first, so that a sensor's name is known when it is shown as offline.
        topics = (Topic.STATE, Topic.INCIDENT, Topic.NOTICE, Topic.AVAILABILITY)
        self._broker = Broker(
            settings,
            topics=[topic.of("+") for topic in topics],
            on_message=lambda topic, data, _: self._inbox.put(partial(self._receive, topic, data)),
            on_connect=lambda: self._inbox.put(self._watch_broker),
        )

    def run(self) -> None:
        self._broker.start()
        threading.Thread(target=self._read_keys, daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                with contextlib.suppress(queue.Empty):
                    self._inbox.get(timeout=1)()
                self._watch_broker()
                if self._alarms:
                    self._sound(SOUND_EVERY_SECONDS)

    def _read_keys(self) -> None:
        # Only a person's key counts: a stray line from a pipe must not answer an alarm.
        while os.isatty(0) and os.read(0, 256):
            self._inbox.put(self._acknowledge)

    def _acknowledge(self) -> None:
        for report in self._alarms.values():
            command = msgspec.json.encode(
                Command(Action.ACKNOWLEDGE, report.id, "fallwatch listen")
            )
            try:
                self._broker.deliver(Topic.COMMAND.of(report.sensor_id), command)
            except Undelivered as error:
                self._remark(f"Not acknowledged: {error}.")
        self._alarms.clear()

    def _watch_broker(self) -> None:
        fault, now = self._broker.fault, time.monotonic()
        if fault is None:
            self._connected_at = now
        elif now - self._connected_at < LOST_SECONDS:
            return
        else:
            self._sound(LOST_SOUND_EVERY_SECONDS)
        if fault != self._fault:
            self._remark(f"NOT LISTENING: {fault}. Trying again." if fault else "Listening.")
        self._fault = fault

    def _receive(self, topic: str, payload: bytes) -> None:
        _, sensor_id, leaf = topic.split("/")
        try:
            if leaf == Topic.AVAILABILITY:
                self._note_availability(sensor_id, payload == OFFLINE.encode())
            elif leaf == Topic.STATE:
                self._note_state(msgspec.json.decode(payload, type=Overview))
            else:
                self._show(msgspec.json.decode(payload, type=Report))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            if payload:
                self._remark(f"A message on {topic} was not understood.")

    def _note_state(self, overview: Overview) -> None:
        """The retained state shows what began, or ended, while this listener was away."""
        if overview.sensor_id not in self._names:
            self._remark(" ".join([f"{overview.sensor}: found.", *overview.problems]))
        self._names[overview.sensor_id] = overview.sensor
        for report in overview.incidents:
            self._show(report)
        self._alarms = {
            key: report
            for key, report in self._alarms.items()
            if report.sensor_id != overview.sensor_id
        } | {report.id: report for report in overview.incidents if report.state == State.ALARM}

    def _note_availability(self, sensor_id: str, offline: bool) -> None:
        name = self._names.get(sensor_id, sensor_id)
        if offline and sensor_id not in self._offline:
            self._offline.add(sensor_id)
            self._remark(f"{name}: OFFLINE. It cannot raise an alarm here.")
            self._sound(SOUND_EVERY_SECONDS)
        elif not offline and sensor_id in self._offline:
            self._offline.remove(sensor_id)
            self._remark(f"{name}: online again.")

    def _show(self, report: Report) -> None:
        if (report.id, report.revision) in self._shown:
            return
        self._shown[report.id, report.revision] = None
        if len(self._shown) > REMEMBERED_REPORTS:
            del self._shown[next(iter(self._shown))]
        if (report.id, report.revision + 1) not in self._shown:
            self._alarms.pop(report.id, None)
            if report.state == State.ALARM:
                self._alarms[report.id] = report
        if self._as_json:
            print(json.dumps(msgspec.to_builtins(report)), flush=True)
        else:
            self._remark(f"{report.sensor}: {report.state.upper()} ({report.kind}). {report.text}")

    def _remark(self, text: str) -> None:
        line = "".join(character if character.isprintable() else " " for character in text)
        file = sys.stderr if self._as_json else sys.stdout
        line = line.encode(file.encoding, "replace").decode(file.encoding)
        print(time.strftime("%H:%M:%S"), line, file=file, flush=True)

    def _sound(self, at_most_every: float) -> None:
        busy = self._sounding is not None and self._sounding.is_alive()
        if not (self._silent or busy or time.monotonic() - self._sounded_at < at_most_every):
            self._sounded_at = time.monotonic()
            self._sounding = threading.Thread(target=self._play, daemon=True)
            self._sounding.start()

    def _play(self) -> None:
        try:
            child.call(_siren, 10)
        except child.CallError:
            print("\a", end="", file=sys.stderr, flush=True)
