"""A queue and a thread for each target, so that one target never delays another."""

import itertools
import logging
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

import msgspec

from fallwatch.alarm.terms import NOTICE, Message, Report, State, Urgency
from fallwatch.notify.store import Store

PREFIX = "outbox/"
LATE_SECONDS = 60
FIRST_RETRY_SECONDS = 1
LONGEST_RETRY_SECONDS = 30
LONGEST_NOTICE_RETRY_SECONDS = 300
MOST_WAITING = 2000
# Every target gives up long before this; a send that has not is stuck.
STUCK_SECONDS = 180
MOST_REFUSALS = 6
LAST_TRIES = 3

log = logging.getLogger(__name__)


class Undelivered(Exception):
    """The message, a clause, is shown to people: no secrets.

    `refused`: the cause may lie in this item, and the target may well take others.
    """

    def __init__(self, cause: str, refused: bool = False) -> None:
        super().__init__(cause)
        self.refused = refused


class Target(Protocol):
    name: str

    @property
    def fault(self) -> str | None:
        """Why it is known not to work, before anything is sent."""

    def send(self, item: Any) -> None:
        """Returns once the other end has the item, or raises Undelivered."""


class _Row(msgspec.Struct):
    target: str
    item: Report | Message


@dataclass(eq=False)
class Delivery:
    key: str
    target: str
    item: Report | Message
    since: float = field(default_factory=time.monotonic)
    refusals: int = 0

    @property
    def is_notice(self) -> bool:
        item = self.item
        return item.state == NOTICE if isinstance(item, Report) else item.incident is None

    @property
    def is_alarm(self) -> bool:
        item = self.item
        if isinstance(item, Report):
            return item.state == State.ALARM
        return item.urgency is Urgency.URGENT

    def repeats(self, other: "Delivery") -> bool:
        calls = [d.item for d in (self, other) if d.is_alarm and isinstance(d.item, Message)]
        return len(calls) == 2 and calls[0].incident == calls[1].incident


@dataclass(frozen=True)
class Attempt:
    delivery: Delivery
    accepted: bool
    finished: bool


class Lane:
    """Sends incidents in order, then notices in order.

    While no alarm is waiting, a delivery is held until it is `delay` seconds old.
    """

    def __init__(self, target: Target, on_attempt: Callable[[Attempt], None], delay: float) -> None:
        self.target = target
        self._delay = delay
        self.waiting: list[Delivery] = []
        self._on_attempt = on_attempt
        self._turn = threading.Condition()
        self._nudged = self._closed = False
        self._failure: str | None = None
        self._sending_since: float | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def fault(self) -> str | None:
        return "its sender is stuck" if self.stuck else self.target.fault or self._failure

    @property
    def stuck(self) -> bool:
        since = self._sending_since
        overdue = since is not None and time.monotonic() - since > STUCK_SECONDS
        return overdue or not self._thread.is_alive()

    def add(self, delivery: Delivery) -> list[Delivery]:
        """Returns the deliveries that made way for it."""
        with self._turn:
            dropped = [each for each in self.waiting if delivery.repeats(each)]
            if not dropped and len(self.waiting) >= MOST_WAITING:
                dropped = [min(self.waiting, key=lambda d: (d.is_alarm, not d.is_notice))]
                log.error("%s: too much is waiting, so a message is dropped", self.target.name)
            self.waiting = [each for each in self.waiting if each not in dropped] + [delivery]
            self._nudged |= not delivery.is_notice
            self._turn.notify()
        return dropped

    def nudge(self, close: bool = False) -> None:
        with self._turn:
            self._nudged, self._closed = True, close
            self._turn.notify()

    def _run(self) -> None:
        pause: float = FIRST_RETRY_SECONDS
        while True:
            with self._turn:
                self._turn.wait_for(lambda: self.waiting or self._closed)
                if self._closed:
                    return
                if self._nudged:
                    self._nudged, pause = False, FIRST_RETRY_SECONDS
                first = min(self.waiting, key=lambda each: each.is_notice)
                early = first.since + self._delay - time.monotonic()
                if early > 0 and not any(each.is_alarm for each in self.waiting):
                    self._turn.wait(early)
                    continue
            if self._attempt(first) or self._pass_over(first):
                pause = FIRST_RETRY_SECONDS
                continue
            with self._turn:
                self._turn.wait_for(lambda: self._nudged, pause)
            longest = LONGEST_NOTICE_RETRY_SECONDS if first.is_notice else LONGEST_RETRY_SECONDS
            pause = min(2 * pause, longest)

    def _pass_over(self, first: Delivery) -> bool:
        """One item that the target will never take must not hold back the others for ever.

        A later one is tried out of turn. It stays queued, so that the last word is still in order.
        """
        others = [each for each in self.waiting if each is not first]
        if first.refusals < MOST_REFUSALS or not others:
            return False
        if not self._attempt(max(others, key=lambda each: each.is_alarm), out_of_turn=True):
            return False
        for left in reversed(range(LAST_TRIES)):
            if self._attempt(first, last_try=not left):
                break
        return first not in self.waiting

    def _send(self, item: Report | Message) -> None:
        try:
            self.target.send(item)
        except Undelivered:
            raise
        except Exception as error:  # it would end this thread, and again after each restart
            raise Undelivered(f"sending failed ({type(error).__name__})", refused=True) from None

    def _attempt(
        self, delivery: Delivery, out_of_turn: bool = False, last_try: bool = False
    ) -> bool:
        self._sending_since = time.monotonic()
        late = self._sending_since - delivery.since > LATE_SECONDS
        try:
            self._send(msgspec.structs.replace(delivery.item, late=late))
            self._failure, accepted, finished = None, True, not out_of_turn
        except Undelivered as error:
            if str(error) != self._failure:
                log.warning("cannot send to %s: %s", self.target.name, error)
            delivery.refusals += error.refused
            accepted, finished = False, last_try and error.refused
            self._failure = None if finished else str(error)
            if finished:
                log.error(
                    "%s takes other messages but not one, which is given up", self.target.name
                )
        self._sending_since = None
        if finished:
            with self._turn:
                self.waiting = [each for each in self.waiting if each is not delivery]
        self._on_attempt(Attempt(delivery, accepted, finished))
        return accepted


class Outbox:
    """At least once: a delivery is stored before it is sent, and forgotten only afterwards.

    `on_attempt` is called from the lanes' threads; hand each Attempt back to `settle`.
    `delays` gives some of the targets' lanes a delay.
    """

    def __init__(
        self,
        store: Store,
        targets: Mapping[str, Target],
        on_attempt: Callable[[Attempt], None],
        delays: Mapping[str, float] = {},
    ) -> None:
        self._store = store
        self.lanes = {
            key: Lane(target, on_attempt, delays.get(key, 0)) for key, target in targets.items()
        }
        keys = store.keys(PREFIX)
        self._serial = itertools.count(int(keys[-1].removeprefix(PREFIX)) + 1 if keys else 0)
        for key in keys:
            self._restore(key)

    def post(self, items: Iterable[tuple[str, Report | Message]]) -> None:
        """Commits the store, with these (target, item) pairs in it, and then sends them."""
        deliveries = [Delivery(f"{PREFIX}{next(self._serial):012}", *pair) for pair in items]
        for each in deliveries:
            self._store.put(each.key, _Row(each.target, each.item))
        self._store.commit()
        for each in deliveries:
            self._queue(each)

    def settle(self, attempt: Attempt) -> None:
        if attempt.finished:
            self._store.delete(attempt.delivery.key)
            self._store.commit(wait=False)

    def close(self) -> None:
        for lane in self.lanes.values():
            lane.nudge(close=True)

    def _queue(self, delivery: Delivery) -> None:
        for dropped in self.lanes[delivery.target].add(delivery):
            self._store.delete(dropped.key)

    def _restore(self, key: str) -> None:
        row = self._store.get(key, _Row)
        if row is None or row.target not in self.lanes:
            log.warning("a waiting message is dropped: it is damaged, or its target is gone")
            self._store.delete(key)
            return
        age = abs(time.time() - datetime.fromisoformat(row.item.time).timestamp())
        self._queue(Delivery(key, row.target, row.item, time.monotonic() - age))
