"""A connection to an MQTT broker that keeps itself up."""

import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from fallwatch.config import Mqtt
from fallwatch.errors import InputError
from fallwatch.notify.http import cause_of
from fallwatch.notify.outbox import Undelivered

KEEPALIVE_SECONDS = 30
FIRST_RETRY_SECONDS = 1
LONGEST_RETRY_SECONDS = 15
CONNECT_SECONDS = 5
PUBLISH_SECONDS = 10


class _Client(paho.Client):
    """A packet that paho cannot parse would end its thread for good, with no callback."""

    on_nonsense: Callable[[], None]

    def loop_forever(self, *args: Any, **kwargs: Any) -> MQTTErrorCode:
        while True:
            try:
                return super().loop_forever(*args, **kwargs)
            except Exception:
                self.on_nonsense()
                self.connect_async(self.host, self.port, self.keepalive)
                time.sleep(FIRST_RETRY_SECONDS)


class Broker:
    """`on_message(topic, payload, retained)` and `on_connect` run on the connection's thread."""

    def __init__(
        self,
        settings: Mqtt,
        client_id: str = "",
        topics: Sequence[str] = (),
        on_message: Callable[[str, bytes, bool], None] = lambda *_: None,
        on_connect: Callable[[], None] = lambda: None,
        will: tuple[str, str] | None = None,
    ) -> None:
        self.fault: str | None = "not connected yet"
        self._topics, self._on_connect = topics, on_connect
        self._turn = threading.Condition()
        self._receipts: dict[int, ReasonCode] | None = None  # kept only while one is awaited
        protocol = paho.MQTTv5 if settings.protocol == "5" else paho.MQTTv311
        client = self._client = _Client(CallbackAPIVersion.VERSION2, client_id, protocol=protocol)
        url = urlsplit(settings.url)
        if url.username:
            client.username_pw_set(unquote(url.username), unquote(url.password or ""))
        if url.scheme == "mqtts":
            try:
                client.tls_set(settings.ca_file or None)
            except OSError:
                raise InputError(f"{settings.ca_file}: not a readable PEM certificate") from None
        if will:
            client.will_set(*will, qos=1, retain=True)
        # Otherwise an exception in a callback ends the connection's thread.
        client.suppress_exceptions = True
        client.reconnect_delay_set(FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS)
        client.on_socket_open = self._opened
        client.on_connect = self._connected
        client.on_connect_fail = lambda *_: self._set_fault(cause_of(sys.exception() or OSError()))
        client.on_disconnect = lambda *_: self._set_fault(self.fault or "the connection was lost")
        client.on_nonsense = lambda: self._set_fault("its answer was not understood")
        client.on_publish = self._published
        client.on_message = lambda _, __, got: on_message(got.topic, bytes(got.payload), got.retain)
        port = url.port or (8883 if url.scheme == "mqtts" else 1883)
        client.connect_async(url.hostname or "", port, KEEPALIVE_SECONDS)

    def start(self) -> None:
        self._client.loop_start()

    def deliver(self, topic: str, payload: bytes | str, retain: bool = False) -> None:
        """Returns once the broker has it, or raises Undelivered. One caller at a time."""
        with self._turn:
            if not self._turn.wait_for(lambda: self.fault is None, CONNECT_SECONDS):
                raise Undelivered(self.fault or "")
            receipts = self._receipts = {}
        mid = self._client.publish(topic, payload, qos=1, retain=retain).mid
        with self._turn:
            self._turn.wait_for(lambda: mid in receipts or self.fault, PUBLISH_SECONDS)
            receipt, self._receipts = receipts.get(mid), None
        if receipt is None:
            raise Undelivered(self.fault or "the broker does not answer")
        if receipt.is_failure:
            raise Undelivered(f"the broker says: {receipt}")

    def show(self, topic: str, payload: bytes | str, retain: bool = True) -> None:
        """Never queued, so that an old value cannot follow a new one after a reconnection."""
        self._client.publish(topic, payload, qos=0, retain=retain)

    def close(self) -> None:
        self._client.disconnect()

    def _opened(self, _client: paho.Client, _userdata: Any, connection: Any) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _connected(self, client: paho.Client, _: Any, __: Any, code: ReasonCode, ___: Any) -> None:
        if code.is_failure:
            self._set_fault(f"the broker says: {code}")
            return
        if self._topics:
            client.subscribe([(topic, 1) for topic in self._topics])
        self._set_fault(None)
        self._on_connect()

    def _published(self, _: paho.Client, __: Any, mid: int, code: ReasonCode, ___: Any) -> None:
        with self._turn:
            if self._receipts is not None:
                self._receipts[mid] = code
                self._turn.notify_all()

    def _set_fault(self, fault: str | None) -> None:
        with self._turn:
            self.fault = fault
            self._turn.notify_all()
