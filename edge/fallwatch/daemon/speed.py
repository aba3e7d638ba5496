"""The checks of `fallwatch doctor --speed`: what share of one core each job takes here."""

import itertools
import time
from collections.abc import Iterable, Iterator
from functools import partial

from fallwatch import child
from fallwatch.config import Config
from fallwatch.daemon import jobs
from fallwatch.daemon.checkup import DEVICE_SECONDS, Check, Finding, Verdict, running_sensor
from fallwatch.daemon.installed import InstalledModels
from fallwatch.daemon.throttle import COMFORTABLE, TOO_BUSY

ANALYSIS_SECONDS = 300
ROUNDS = 3
# The still room is timed once the detector has had this long to notice that it is still.
SETTLE_SECONDS = 20
STILL_SECONDS = 20
CAPTURE_SECONDS = 3


def speed_checks(config: Config) -> Iterator[tuple[str, Check]]:
    yield "someone moving", partial(_judge, partial(_moving, config), ANALYSIS_SECONDS)
    yield "a still room", partial(_judge, partial(_still, config), ANALYSIS_SECONDS)
    running = running_sensor(config)
    for source in jobs.devices(config):
        if running and not running.pause_minutes:
            yield source.name, lambda: (Verdict.WARN, "not timed: the running sensor has it open")
        else:
            yield source.name, partial(_judge, partial(_capture, source), DEVICE_SECONDS)


def verdict_on(share: float) -> Finding:
    words = f"{share:.1%} of one core"
    if share > TOO_BUSY:
        return Verdict.FAIL, f"{words}: this board cannot keep up"
    return (
        Verdict.OK if share <= COMFORTABLE else Verdict.WARN,
        f"{words}; {1 / share:.3g}x headroom",
    )


def _judge(job: child.Job, seconds: float) -> Finding:
    return verdict_on(child.call(job, seconds))


def _moving(config: Config) -> Iterator[float]:
    """The simulated scene, while its figure walks and falls."""
    from fallwatch.demo.figure import ENTERS_AT, LANDS_AT
    from fallwatch.demo.scene import scene

    items = list(itertools.takewhile(lambda item: item.time < LANDS_AT, scene()))
    yield min(_detect(config, items, ENTERS_AT, LANDS_AT) for _ in range(ROUNDS))


def _still(config: Config) -> Iterator[float]:
    from fallwatch.capture.tail import with_tail
    from fallwatch.demo.figure import ENTERS_AT
    from fallwatch.demo.scene import scene

    empty = itertools.takewhile(lambda item: item.time < ENTERS_AT, scene())
    items = with_tail(empty, None)
    yield _detect(config, items, SETTLE_SECONDS, SETTLE_SECONDS + STILL_SECONDS)


def _detect(config: Config, items: Iterable["jobs.Item"], start: float, end: float) -> float:
    detector, _ = jobs.load_detector(InstalledModels(config).chosen(), config)
    spent = 0.0
    for item in itertools.takewhile(lambda item: item.time < end, items):
        began = time.process_time()
        detector.feed(item)
        if item.time >= start:
            spent += time.process_time() - began
    return spent / (end - start)


def _capture(source: jobs.Source) -> Iterator[float]:
    items = source.read()
    next(items)
    began, spent = time.monotonic(), time.process_time()
    for _ in items:
        if (elapsed := time.monotonic() - began) >= CAPTURE_SECONDS:
            yield (time.process_time() - spent) / elapsed
            return
