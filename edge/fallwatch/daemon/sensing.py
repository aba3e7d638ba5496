"""Supervises the capture processes and the analysis process."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fallwatch.alarm.watch import TITLES, Fault, condition_of
from fallwatch.child import Failure, Launch
from fallwatch.config import Config
from fallwatch.daemon import jobs
from fallwatch.daemon.feed import Feed
from fallwatch.daemon.installed import InstalledModels
from fallwatch.daemon.jobs import Sensed, Source
from fallwatch.daemon.live import Live
from fallwatch.daemon.worker import Worker
from fallwatch.detect.events import Condition, Status
from fallwatch.errors import InputError
from fallwatch.senses import Sense

if TYPE_CHECKING:
    from fallwatch.daemon.jobs import DetectorLoader

# Reopening often cures a frozen camera or a microphone that gives zeros.
REOPEN_EVERY_SECONDS = 300
# A detector that keeps failing counts as faulty between its failures too.
DISTRUST_SECONDS = 120

log = logging.getLogger(__name__)


class Sensing:
    """`on_sensed` is called from any thread. `poll` raises InputError for a bad model or replay."""

    def __init__(
        self,
        config: Config,
        sources: Sequence[Source],
        load_detector: "DetectorLoader",
        on_sensed: Callable[[Sensed], None],
        launch: Launch,
    ) -> None:
        self.feed = Feed()
        self.live = Live()
        self.started = False  # analysis has worked or failed
        self._config = config
        self._on_sensed = on_sensed
        self._analyse = partial(jobs.analyse, load_detector)
        self._latest = Sensed([], Status())
        self._installed = InstalledModels(config)
        self._chosen = self._model = self._installed.chosen()
        self._model_fault: Fault | None = None
        self._has_worked = False
        self._failed_at = -math.inf
        self._detector_fault: Fault | None = None
        self._reopened_at: dict[str, float] = {}
        sending, receiving = (
            self.feed.sending,
            (*astuple(self.feed.receiving), self.live.descriptor),
        )
        self._analysis = Worker("analysis", self._job(), launch, receiving, self._receive, False)
        self._capture = {
            source: Worker(
                source.name, partial(jobs.capture, source.read, sending), launch, astuple(sending)
            )
            for source in sources
        }

    def poll(self, now: float, paused: bool) -> None:
        if (chosen := self._installed.chosen()) != self._chosen:
            self._chosen, self._model_fault = chosen, None
            self._switch_to(chosen)
        if failure := self._analysis.poll(now):
            self._analysis_failed(now, failure)
        self._has_worked |= self._analysis.working
        self.started |= self._has_worked
        for source, worker in self._capture.items():
            if source.sense is None:
                self._poll_replay(now, worker)
            elif paused:
                worker.stop()
            else:
                self._poll_device(now, source.sense, worker)

    def faults(self, now: float, paused: bool) -> dict[str, Fault]:
        faults: dict[str, Fault] = {}
        for source, worker in self._capture.items():
            if source.sense and worker.failure and not paused:
                faults[source.sense] = Fault(TITLES[source.sense], worker.failure.cause)
            if failure := worker.recurring_failure(now):
                faults[worker.name] = Fault(f"The {worker.name} keeps failing", failure.cause, 0)
        if self._detector_fault and now - self._failed_at < DISTRUST_SECONDS:
            faults["detector"] = self._detector_fault
        if rate := self._latest.lowered_frame_rate:
            cause = f"the board is too slow, so its frame rate is lowered to {rate:.2g} a second"
            faults["lag"] = Fault("Falling behind", cause)
        elif self._latest.lagging:
            faults["lag"] = Fault("Falling behind", "the board is too slow, so input is skipped")
        if self._model_fault:
            faults["model"] = self._model_fault
        return faults

    def close(self) -> None:
        for worker in (self._analysis, *self._capture.values()):
            worker.stop()
        self.feed.close()
        self.live.close()

    def _job(self) -> partial:
        ends = self.feed.receiving, self.live.descriptor
        return partial(self._analyse, self._model, self._config, *ends)

    def _receive(self, sensed: Sensed) -> None:
        self._latest = sensed
        self._on_sensed(sensed)

    def _switch_to(self, model: Path | None) -> None:
        log.info("switching to %s", model or "the shipped model")
        self._model = model
        self._analysis.stop()
        self._analysis.job = self._job()

    def _analysis_failed(self, now: float, failure: Failure) -> None:
        self._receive(Sensed([], Status()))
        if failure.bad_input and self._model and not self._config.model:
            self._model_fault = Fault("Using the shipped model instead", failure.cause, 0)
            self._switch_to(None)
        elif failure.bad_input and not self._has_worked:
            raise InputError(failure.cause)
        else:
            log.error("analysis: %s", failure.cause)
            self.started, self._failed_at = True, now
            self._detector_fault = Fault("The detector stopped", failure.cause, 0)

    def _poll_replay(self, now: float, worker: Worker) -> None:
        # It waits for analysis, or the start of the recording would be lost.
        if self._has_worked and (failure := worker.poll(now)):
            raise InputError(failure.cause if failure.bad_input else f"replay: {failure.cause}")

    def _poll_device(self, now: float, sense: Sense, worker: Worker) -> None:
        condition = condition_of(self._latest.status, sense)
        stuck = worker.working and condition in (Condition.SILENT, Condition.FROZEN)
        if stuck and now - self._reopened_at.get(sense, -math.inf) >= REOPEN_EVERY_SECONDS:
            self._reopened_at[sense] = now
            worker.stop()
        known = worker.failure
        if (failure := worker.poll(now)) and failure != known:
            log.warning("%s: %s", worker.name, failure.cause)
