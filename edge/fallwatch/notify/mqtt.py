"""The sensor on an MQTT broker: its reports, its retained state, and the commands it takes."""

import logging
import threading
from collections.abc import Callable, Iterable

import msgspec

from fallwatch.alarm.terms import NOTICE, Action, Command, Report
from fallwatch.config import Config
from fallwatch.detect.events import Event
from fallwatch.notify.broker import Broker
from fallwatch.notify.home_assistant import SOUND_EVENTS, discovery
from fallwatch.notify.overview import Overview
from fallwatch.notify.topics import OFFLINE, ONLINE, Topic

log = logging.getLogger(__name__)


def deliver_report(broker: Broker, report: Report) -> None:
    topic = Topic.NOTICE if report.state == NOTICE else Topic.INCIDENT
    broker.deliver(topic.of(report.sensor_id), msgspec.json.encode(report))


class MqttTarget:
    name = "MQTT"

    def __init__(
        self, config: Config, sensor_id: str, on_command: Callable[[Command], None]
    ) -> None:
        self._config = config
        self._sensor_id = sensor_id
        self._on_command = on_command
        self._on_connect: Callable[[], None] = lambda: None
        self._overview: Overview | None = None
        self._showing = threading.Lock()
        self._birth_topic = f"{config.mqtt.discovery_prefix}/status"
        births = [self._birth_topic] if config.mqtt.discovery_prefix else []
        self._broker = Broker(
            config.mqtt,
            f"fallwatch-{sensor_id}",
            [Topic.COMMAND.of(sensor_id), *births],
            self._receive,
            self._connected,
            will=(Topic.AVAILABILITY.of(sensor_id), OFFLINE),
        )

    @property
    def fault(self) -> str | None:
        return self._broker.fault

    def start(self, on_connect: Callable[[], None]) -> None:
        self._on_connect = on_connect
        self._broker.start()

    def send(self, report: Report) -> None:
        deliver_report(self._broker, report)

    def show(self, overview: Overview) -> None:
        if overview != self._overview:
            self._overview = overview
            self._show_state()

    def show_sounds(self, events: Iterable[Event]) -> None:
        for event in events:
            if event.label in SOUND_EVENTS:
                payload = msgspec.json.encode({"event_type": event.label})
                self._broker.show(Topic.SOUND.of(self._sensor_id), payload, retain=False)

    def close(self) -> None:
        # The broker sends the will only for a connection that breaks.
        self._broker.show(Topic.AVAILABILITY.of(self._sensor_id), OFFLINE)
        self._broker.close()

    def _connected(self) -> None:
        self._announce()
        self._on_connect()

    def _announce(self) -> None:
        if prefix := self._config.mqtt.discovery_prefix:
            message = msgspec.json.encode(discovery(self._config.name, self._sensor_id))
            self._broker.show(f"{prefix}/device/fallwatch_{self._sensor_id}/config", message)
        self._show_state()
        self._broker.show(Topic.AVAILABILITY.of(self._sensor_id), ONLINE)

    def _show_state(self) -> None:
        with self._showing:
            if self._overview:
                state = msgspec.json.encode(self._overview)
                self._broker.show(Topic.STATE.of(self._sensor_id), state)

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        if retained or not payload:
            return  # left from some earlier time: an old "cancel" must not end today's alarm
        if topic == self._birth_topic:
            if payload == ONLINE.encode():
                self._announce()
            return
        try:
            if payload.lstrip().startswith(b"{"):
                command = msgspec.json.decode(payload, type=Command)
            else:
                command = Command(Action(payload.decode().strip().lower()))
        except (ValueError, msgspec.DecodeError, RecursionError):
            log.warning("an MQTT command was not understood")
            return
        self._on_command(msgspec.structs.replace(command, by=command.by or self.name))
