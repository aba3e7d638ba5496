"""The checks of `fallwatch doctor`. Each uses the code that the daemon does."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from functools import partial
from pathlib import Path

from fallwatch import child
from fallwatch.alarm import wording
from fallwatch.alarm.teller import notice_report
from fallwatch.alarm.terms import Message, Phrase, Report, Speech, Urgency
from fallwatch.alarm.watch import CAUSES
from fallwatch.capture.buttons import open_button
from fallwatch.config import Button, Config, Contact
from fallwatch.daemon import jobs
from fallwatch.daemon.installed import InstalledModels
from fallwatch.daemon.state_dir import IDENTITY, Identity, read_json
from fallwatch.detect.events import Condition
from fallwatch.errors import InputError
from fallwatch.notify import speaker
from fallwatch.notify.broker import Broker
from fallwatch.notify.contact import ContactTarget
from fallwatch.notify.http import request
from fallwatch.notify.mqtt import deliver_report
from fallwatch.notify.outbox import Undelivered
from fallwatch.notify.overview import Overview, gaps
from fallwatch.notify.webhook import WebhookTarget
from fallwatch.web.client import ask_daemon

DEVICE_SECONDS = 30
SAMPLE_SECONDS = 2
LEAST_FREE_BYTES = 20 << 20
TEST = "This is a test from `fallwatch doctor`. Nothing is wrong."


class Verdict(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "FAIL"


Finding = tuple[Verdict, str]
Check = Callable[[], Finding]


def findings(checks: Iterable[tuple[str, Check]]) -> Iterator[tuple[str, Verdict, str]]:
    for subject, check in checks:
        try:
            yield subject, *check()
        except (InputError, Undelivered) as error:
            yield subject, Verdict.FAIL, str(error)
        except OSError as error:
            yield subject, Verdict.FAIL, error.strerror or str(error)


def check_up(config: Config) -> Iterator[tuple[str, Verdict, str]]:
    yield from findings(_checks(config))
    for gap in gaps(config):
        yield "set-up", Verdict.WARN, gap


def running_sensor(config: Config) -> Overview | None:
    try:
        return ask_daemon(config, "status", Overview)
    except InputError:
        return None


def _checks(config: Config) -> Iterator[tuple[str, Check]]:
    running = running_sensor(config)
    yield "sensor", partial(_sensor, running)
    for source in jobs.devices(config):
        yield source.name, partial(_device, source, running)
    if config.speaker.enabled:
        yield "speaker", partial(_speaker, config, running)
    for name in ("help", "fine"):
        if (button := getattr(config.buttons, name)) and not running:
            yield f"{name} button", partial(_button, button)
    yield "clock", _clock
    yield "storage", partial(_storage, Path(config.state_dir))
    yield "model", partial(_model, config)
    identity = read_json(Path(config.state_dir) / IDENTITY, Identity) or Identity("new", "new", "")
    test = notice_report(
        config.name, identity.sensor_id, "test", TEST, wording.timestamp(time.time())
    )
    for contact in config.contacts:
        yield contact.name, partial(_contact, contact, identity, test)
    if config.mqtt.url:
        yield "MQTT", partial(_mqtt, config, test)
    for number, webhook in enumerate(config.webhooks, 1):
        yield f"webhook {number}", partial(_webhook, WebhookTarget("", webhook), test)
    if config.heartbeat.url:
        yield "heartbeat", partial(_heartbeat, config.heartbeat.url)


def _sensor(running: Overview | None) -> Finding:
    if running is None:
        return Verdict.WARN, "it is not running, or its API cannot be reached by this user"
    if running.problems:
        return Verdict.FAIL, " ".join(running.problems)
    return (Verdict.WARN, "paused") if running.pause_minutes else (Verdict.OK, "running")


def _sample(source: jobs.Source) -> Iterator[Condition]:
    from fallwatch.capture.signals import Block
    from fallwatch.features.picture_health import PictureHealth
    from fallwatch.features.sound_health import SoundHealth

    sound, picture, first = SoundHealth(), PictureHealth(), None
    for item in source.read():
        yield sound.judge(item.samples) if isinstance(item, Block) else picture.judge(item.picture)
        first = first or item.time
        if item.time - first >= SAMPLE_SECONDS:
            return


def _device(source: jobs.Source, running: Overview | None) -> Finding:
    if running and not running.pause_minutes:  # it has the device open
        condition = running.hearing if source.sense == "sound" else running.seeing
    else:
        condition = child.call(partial(_sample, source), DEVICE_SECONDS)
    if condition is Condition.OK:
        return Verdict.OK, "works"
    return Verdict.WARN if condition is Condition.DARK else Verdict.FAIL, CAUSES[condition]


def _speaker(config: Config, running: Overview | None) -> Finding:
    if running:  # it must know that the sound is its own
        try:
            ask_daemon(config, "speaker/test", dict, b"{}")
        except InputError:
            return Verdict.FAIL, "the sensor did not play a test: it cannot, or an incident is open"
    else:
        child.call(partial(speaker.play, config, Speech(Phrase.DRILL)), DEVICE_SECONDS)
    return Verdict.OK, "played a test; check that it was loud enough"


def _button(button: Button) -> Finding:
    with open_button(button):
        return Verdict.OK, "found"


def _clock() -> Finding:
    now = time.strftime("%Y-%m-%d %H:%M %Z")
    if time.time() < Path(__file__).stat().st_mtime - 86_400:
        return Verdict.FAIL, f"{now} is before this software was installed, so TLS may fail"
    query = ["timedatectl", "show", "--property=NTPSynchronized", "--value"]
    if shutil.which(query[0]) and subprocess.run(query, capture_output=True).stdout == b"yes\n":
        return Verdict.OK, f"{now}, set from the network"
    return Verdict.WARN, f"{now}, not known to be set from the network"


def _storage(folder: Path) -> Finding:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    with tempfile.TemporaryFile(dir=existing):
        free = shutil.disk_usage(existing).free
    return Verdict.OK if free >= LEAST_FREE_BYTES else Verdict.FAIL, f"{free >> 20} MiB free"


def _model(config: Config) -> Finding:
    from fallwatch.daemon.fitness import fit_detector

    model = InstalledModels(config).chosen()
    limits = fit_detector(model, config).limits
    return Verdict.WARN if limits else Verdict.OK, " ".join([f"{model or 'shipped'}.", *limits])


def _contact(contact: Contact, identity: Identity, test: Report) -> Finding:
    target = ContactTarget(contact, identity.secret)
    server = target.inspect()
    target.send(Message(contact.name, f"{test.sensor}: Test", TEST, Urgency.QUIET, test.time))
    if server is None:
        return Verdict.OK, "sent a test message; this service has no buttons to answer with"
    try:
        target.answers.try_button(server)
        next(target.answers.listen(server), None)
    except Undelivered as error:
        return Verdict.FAIL, f"sent a test message, but its buttons will not work: {error}"
    return Verdict.OK, "sent a test message, and its buttons reach the sensor"


def _mqtt(config: Config, test: Report) -> Finding:
    broker = Broker(config.mqtt)
    broker.start()
    try:
        deliver_report(broker, test)
    finally:
        broker.close()
    return Verdict.OK, "the broker took a test notice"


def _webhook(target: WebhookTarget, test: Report) -> Finding:
    target.send(test)
    return Verdict.OK, "took a test notice"


def _heartbeat(url: str) -> Finding:
    with request(url):
        return Verdict.OK, "the watcher answers"
