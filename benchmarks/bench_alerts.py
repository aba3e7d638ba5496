"""From the detector's decision to a subscriber of the broker, while a webhook hangs.

The yardstick is the least that any stored alert costs: one synced write and one MQTT publish.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.sensor import Sensor
from support.servers import MOSQUITTO, Mosquitto, Receiver, Subscriber
from support.waiting import wait_until

FALLS = 300
FLOOD = """
import http.client, sys, time
connection, end = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1])), time.monotonic() + 600
for _ in range(5_000_000):
    if time.monotonic() > end:
        break
    try:
        connection.request("GET", "/api/v1/status")
        connection.getresponse().read()
    except (OSError, http.client.HTTPException):
        connection.close()
"""


def arrival(heard: Subscriber, text: str) -> float:
    def times() -> list[float]:
        events = [each for each in list(heard.messages) if each[0].endswith(("incident", "bare"))]
        return [when for _, payload, when in events if text in payload]

    when = wait_until(times)[0]
    heard.messages.clear()
    return when


def through_the_daemon(sensor: Sensor, heard: Subscriber) -> float:
    sensor.detect("fall")
    seconds = arrival(heard, '"suspected"') - float(sensor.lines("decided")[-1])
    sensor.api("commands/cancel", {})
    arrival(heard, '"cancelled"')
    return seconds


def bare(sender: Subscriber, heard: Subscriber, file: Path) -> float:
    began = time.monotonic()
    with file.open("ab", buffering=0) as log:
        log.write(bytes(400))
        os.fsync(log.fileno())
    sender.publish("bare", "bare" * 100)
    return arrival(heard, "bare") - began


def main() -> None:
    if not MOSQUITTO:
        return print("bench_alerts: skipped, for want of mosquitto")
    with contextlib.ExitStack() as stack:
        hold = stack.enter_context
        folder = Path(hold(tempfile.TemporaryDirectory()))
        broker, hanging = hold(Mosquitto(folder)), hold(Receiver(lambda _: None))
        heard, sender = hold(Subscriber(broker)), hold(Subscriber(broker, "nothing"))
        settings = {"mqtt": {"url": broker.url}, "webhooks": [{"url": hanging.url}]}
        sensor = Sensor(folder, confirm_seconds=600, **settings).start()
        stack.callback(sensor.kill)
        for condition in ("a webhook hangs", "and the web port is flooded"):
            if "flooded" in condition:
                flood = hold(subprocess.Popen([sys.executable, "-c", FLOOD, str(sensor.port)]))
                stack.callback(flood.kill)
            pairs = [
                (through_the_daemon(sensor, heard), bare(sender, heard, folder / "bare"))
                for _ in range(FALLS)
            ]
            (median, floor), (worst, worst_floor) = 1000 * np.percentile(pairs, [50, 99], axis=0)
            print(
                f"{condition}: median {median:.1f} ms ({median / floor:.1f}x a bare write and"
                f" publish), 99th percentile {worst:.1f} ms (bare {worst_floor:.1f} ms),"
                f" {FALLS} falls, load {os.getloadavg()[0]:.1f}"
            )


if __name__ == "__main__":
    main()
