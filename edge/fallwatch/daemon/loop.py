"""The alarm's process. Everything that can block runs elsewhere and posts to this one loop."""

import contextlib
import logging
import queue
import signal
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fallwatch.alarm.terms import Action, Command
from fallwatch.alarm.watch import Fault
from fallwatch.capture.buttons import ButtonWatcher
from fallwatch.config import Config
from fallwatch.config_file import ConfigFile
from fallwatch.daemon import jobs
from fallwatch.daemon.announcer import Announcer
from fallwatch.daemon.feed import hush
from fallwatch.daemon.restart import restart
from fallwatch.daemon.sensing import Sensing
from fallwatch.daemon.state_dir import Identity, claim, identity_in
from fallwatch.daemon.station import Input, Station
from fallwatch.daemon.systemd import Systemd
from fallwatch.daemon.traces import Traces
from fallwatch.forker import Forker
from fallwatch.notify.heartbeat import HeartbeatSender
from fallwatch.notify.overview import Overview
from fallwatch.notify.speaker import Speaker
from fallwatch.web.app import make_app
from fallwatch.web.sensor import Sensor
from fallwatch.web.server import WebServer

if TYPE_CHECKING:
    from fallwatch.daemon.jobs import DetectorLoader

# Analysis wakes the loop once a beat; this is for when it does not.
IDLE_SECONDS = 1.5 * jobs.BEAT_SECONDS
STARTING_SECONDS = 0.1
COMMAND_SECONDS = 5
STUCK_SECONDS = 15
# For the answer to the request that asked for a restart to leave.
RESTART_SECONDS = 0.3

log = logging.getLogger(__name__)


def run_daemon(
    config: Config,
    sources: Sequence[jobs.Source],
    load_detector: "DetectorLoader" = jobs.load_detector,
    stop: threading.Event | None = None,
    config_file: ConfigFile | None = None,
) -> None:
    """Until `stop` is set, or SIGTERM or SIGINT comes. The page can change `config_file`."""
    stop = stop or threading.Event()
    folder = Path(config.state_dir)
    with (
        claim(folder),
        contextlib.closing(
            Daemon(config, identity_in(folder), sources, load_detector, config_file)
        ) as daemon,
    ):

        def interrupt(*_: object) -> None:
            stop.set()
            daemon.wake()

        signal.signal(signal.SIGTERM, interrupt)
        signal.signal(signal.SIGINT, interrupt)
        while not (stop.is_set() or daemon.restarting):
            daemon.step()
    if not stop.is_set():
        restart()


class Daemon:
    def __init__(
        self,
        config: Config,
        identity: Identity,
        sources: Sequence[jobs.Source],
        load_detector: "DetectorLoader",
        config_file: ConfigFile | None,
    ) -> None:
        # A function is called once all that came before it has taken effect.
        self._inbox: queue.SimpleQueue[Input | Callable[[], None]] = queue.SimpleQueue()
        post, now = self._inbox.put, time.monotonic()
        self.restarting = False
        self._config_file = config_file
        self._stepped_at = now
        self._forker = Forker(jobs.COMMON_MODULES)
        self._sensing = Sensing(config, sources, load_detector, post, self._forker.launch)
        self._sensing.poll(now, paused=False)
        hushes = self._sensing.feed.sending.hush
        self._speaker = Speaker(config, self._forker.launch, partial(hush, hushes), hushes)
        self._station = station = Station(config, identity, now, post, self._speaker.say)
        self._heartbeat = HeartbeatSender(config.heartbeat)
        self._systemd = Systemd()
        self._buttons = {
            name: ButtonWatcher(button, partial(post, Command(action, by="the button in the room")))
            for name, button, action in (
                ("help", config.buttons.help, Action.HELP),
                ('"I am fine"', config.buttons.fine, Action.CANCEL),
            )
            if button
        }
        live = self._sensing.live
        self._traces = Traces(Path(config.state_dir), live, station.overview.incidents)
        sensor = Sensor(
            config,
            config_file,
            self._overview,
            station.history.reports,
            self._obey,
            Announcer(self._speaker, post).announce,
            lambda: threading.Timer(RESTART_SECONDS, post, [self._restart]).start(),
            live,
            self._traces,
            station.learnt,
        )
        self._web = WebServer(config.web, make_app(sensor, [identity.token, config.web.token]))
        self._untold_gaps = list(station.overview.gaps)

    def step(self) -> None:
        station = self._station
        longest = IDLE_SECONDS if self._sensing.started else STARTING_SECONDS
        try:
            given = self._inbox.get(
                timeout=min(station.seconds_to_next_step(time.monotonic()), longest)
            )
        except queue.Empty:
            given = None
        now = self._stepped_at = time.monotonic()
        if given and not callable(given):
            station.handle(now, given)
        self._sensing.poll(now, station.paused)
        self._web.poll(now)
        station.tick(now, self._sensing.faults(now, station.paused) | self._device_faults())
        self._traces.poll(now, station.overview.incidents)
        if callable(given):
            given()
        if self._sensing.started:
            self._speaker.poll(now)
            self._vouch(now)

    def wake(self) -> None:
        self._inbox.put(lambda: None)

    def close(self) -> None:
        if not self.restarting:
            self._systemd.stopping()
        self._speaker.close()
        self._sensing.close()
        self._forker.close()
        self._station.close(time.monotonic())

    def _restart(self) -> None:
        log.info("starting again with the new settings")
        self.restarting = True

    def _overview(self) -> Overview | None:
        stuck = time.monotonic() - self._stepped_at > STUCK_SECONDS
        return None if stuck else self._station.overview

    def _obey(self, command: Command) -> bool:
        done = threading.Event()
        self._inbox.put(command)
        self._inbox.put(done.set)
        return done.wait(COMMAND_SECONDS)

    def _vouch(self, now: float) -> None:
        """Reaching this shows that the alarm and the supervisor are making progress."""
        self._systemd.ready()
        if self._config_file:
            self._config_file.keep_as_good()
        while self._untold_gaps:
            log.warning("%s", self._untold_gaps.pop(0))
        station = self._station
        if any(lane.stuck for lane in station.outbox.lanes.values()):
            return
        self._systemd.feed_watchdog(now)
        if station.can_send and (station.overview.watching or station.paused):
            self._heartbeat.beat(now)

    def _device_faults(self) -> dict[str, Fault]:
        causes = {
            "Cannot speak": self._speaker.fault,
            "Using the last good settings": self._config_file and self._config_file.fault,
            "Cannot serve the API": self._web.fault,
            "Cannot reach the outside watcher": self._heartbeat.fault,
            **{f"The {name} button is dead": each.fault for name, each in self._buttons.items()},
        }
        return {title: Fault(title, cause) for title, cause in causes.items() if cause}
