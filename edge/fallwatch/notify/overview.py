"""The sensor's present state, as the API and the retained MQTT message give it."""

import re

import msgspec

from fallwatch.alarm.terms import Report
from fallwatch.config import Config
from fallwatch.detect.events import Condition, Posture

NTFY_URL = re.compile(r"ntfys?://|https?://ntfy\.sh/", re.IGNORECASE)


class TargetState(msgspec.Struct, frozen=True):
    name: str
    fault: str | None


class Overview(msgspec.Struct, frozen=True):
    """Published: only add to it. docs/api.md says what each field means."""

    sensor: str
    sensor_id: str
    watching: bool
    hearing: Condition
    seeing: Condition
    posture: Posture
    last_activity: str | None
    pause_minutes: int
    away_days: int
    incidents: tuple[Report, ...]
    problems: tuple[str, ...]
    gaps: tuple[str, ...]
    targets: tuple[TargetState, ...]


def gaps(config: Config) -> tuple[str, ...]:
    """What the set-up lacks for an alarm to end with a person."""
    broker = config.mqtt.url
    has_buttons = any(NTFY_URL.match(contact.url) for contact in config.contacts)
    needs = {
        "Nobody is alerted: add a contact.": config.contacts or config.webhooks or broker,
        "Nobody can acknowledge an alarm: add an ntfy contact, MQTT or an API token.": (
            has_buttons or broker or (config.web.enabled and config.web.token)
        ),
        "Nobody would notice a dead sensor: add a heartbeat URL.": config.heartbeat.url or broker,
    }
    return tuple(gap for gap, filled in needs.items() if not filled)
