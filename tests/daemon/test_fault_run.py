"""Many incidents, while everything that can go wrong does."""

import itertools
import random
import threading
import time

import pytest

from support.servers import Receiver, Subscriber
from support.waiting import wait_until

INCIDENTS = 200


class Gremlin(threading.Thread):
    """Does each harm in turn, at instants that have nothing to do with the incidents."""

    def __init__(self, harms, mean_gap, seed):
        super().__init__(daemon=True)
        self.harms, self.mean_gap, self.random = harms, mean_gap, random.Random(seed)
        self.count, self.done = 0, threading.Event()
        self.start()

    def run(self):
        while not self.done.is_set():
            for harm in self.harms:
                self.done.wait(self.random.expovariate(1 / self.mean_gap))
                harm()
            self.count += 1


@pytest.mark.slow
def test_no_alarm_is_lost(make_sensor, make_broker, hold, card, receiver, tmp_path):
    broker = make_broker(
        f"allow_anonymous true\npersistence true\npersistence_location {tmp_path}/"
    )
    heard, moody = hold(Subscriber(broker, name="kept")), hold(Receiver())
    hooks = [{"url": each.url} for each in (hold(Receiver(lambda _: None)), moody, receiver)]
    sensor = make_sensor(mqtt={"url": broker.url}, webhooks=hooks, prefix=card.prefix).start()
    restarting, kills = threading.Lock(), itertools.count()

    def crash():
        with restarting:
            sensor.kill()
            sensor.start(wait=False)
        # Some kills come during a start, but on a slow machine not all of them.
        if next(kills) % 4:
            wait_until(lambda: status().get("watching"), 120)

    def mood(status):
        return lambda: setattr(moody, "answer", lambda _: status)

    def status():
        with restarting:
            return sensor.status()

    gremlins = {
        "kills": Gremlin([crash], 3, 1),
        "broker outages": Gremlin([broker.stop, broker.start], 5, 2),
        "full cards": Gremlin([card.fill, card.empty], 7, 3),
        "receiver faults": Gremlin([mood(None), mood(503), mood(204), mood(204)], 4, 4),
    }
    opened, unstored = set(), 0
    while len(opened) < INCIDENTS:
        wait_until(lambda: status().get("watching"), 120)
        process, decided = sensor.process, len(sensor.lines("decided"))
        sensor.detect("fall")
        wait_until(lambda was=process: status().get("incidents") or sensor.process is not was)
        # A kill before the decision is stored leaves a fall that nobody has been told of.
        if not (ids := wait_until(status, 120)["incidents"]):
            unstored += len(sensor.lines("decided")) > decided
            continue
        opened |= {report["id"] for report in ids}
        wait_until(lambda: (now := status()) and now["incidents"][-1]["state"] == "alarm", 120)
        while not (now := status()) or now["incidents"]:
            try:
                sensor.api("commands/resolve", {})
            except Exception:  # killed in mid-request
                time.sleep(0.05)
    for gremlin in gremlins.values():
        gremlin.done.set()
    for gremlin in gremlins.values():
        gremlin.join()

    print({name: gremlin.count for name, gremlin in gremlins.items()}, f"{unstored} unstored")
    assert all(gremlin.count >= 5 for gremlin in gremlins.values())
    for reports in (
        lambda: heard.on("incident"),
        lambda: moody.accepted,
        lambda: receiver.accepted,
    ):

        def firsts(reports=reports):
            return list(
                dict.fromkeys((r["id"], r["state"]) for r in reports() if r["kind"] == "fall")
            )

        wait_until(lambda firsts=firsts: len(firsts()) >= 3 * INCIDENTS, 120)
        ids = list(dict.fromkeys(key for key, _ in firsts()))
        assert set(ids) == opened
        assert firsts() == [
            (key, state) for key in ids for state in ("suspected", "alarm", "resolved")
        ]
        print(sum(r["kind"] == "fall" for r in reports()) - 3 * INCIDENTS, "duplicates")
