"""All that the routes know of the daemon."""

from collections.abc import Callable
from dataclasses import dataclass

from fallwatch.alarm.terms import Command, Report, Speech
from fallwatch.config import Config
from fallwatch.config_file import ConfigFile
from fallwatch.daemon.learnt import Learnt
from fallwatch.daemon.live import Live
from fallwatch.daemon.traces import Traces
from fallwatch.notify.overview import Overview


@dataclass(frozen=True)
class Sensor:
    """Each may be used from any thread but the alarm's."""

    config: Config
    config_file: ConfigFile | None
    overview: Callable[[], Overview | None]  # None while the alarm's loop is stuck
    history: Callable[[], list[Report]]  # newest first
    obey: Callable[[Command], bool]  # returns once it has taken effect, or False
    announce: Callable[[Speech], str | None]  # returns once it is said, or says why it was not
    restart: Callable[[], None]
    live: Live
    traces: Traces
    learnt: Learnt
