"""Incidents in plain words."""

from datetime import datetime

from fallwatch.alarm.terms import Incident, Kind, State
from fallwatch.config import Config

SCREAM = "A scream was heard."
FOOTSTEPS = "Footsteps were heard afterwards, so they may be up."
GOT_UP = "They were seen to get up afterwards."
HELP_PRESSED = "The help button was pressed."
STILL_DOWN = "They said that they were fine, but are still on the floor."
NO_ANSWER = "They were not seen to get up and did not say that they are fine."
RESTARTED = "The sensor restarted before they answered."
UNRESOLVED = "The alarm was acknowledged, but nobody has said that it is over."
FELL_AGAIN = "They fell again."
DRILL_RAN_OUT = "The drill ended by itself."

ALARM_TITLES = {
    Kind.FALL: "Fall",
    Kind.LONG_LIE: "Someone is on the floor",
    Kind.HELP: "Call for help",
    Kind.DRILL: "Test alarm",
}
STATE_TITLES = {
    State.SUSPECTED: "Possible fall",
    State.RECOVERED: "Got up again",
    State.CANCELLED: "Says all is well",
    State.ACKNOWLEDGED: "Alarm acknowledged",
    State.RESOLVED: "Alarm over",
}


def timestamp(wall: float) -> str:
    return datetime.fromtimestamp(wall).astimezone().isoformat(timespec="seconds")


def time_of_day(stamp: str) -> str:
    return datetime.fromisoformat(stamp).strftime("%H:%M on %a %d %b")


def duration(seconds: float) -> str:
    minutes = max(round(seconds / 60), 1)
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes / 60:.0f} hours" if minutes < 48 * 60 else f"{minutes / 1440:.0f} days"


def headline(incident: Incident) -> str:
    words = STATE_TITLES.get(incident.state) or ALARM_TITLES[incident.kind]
    return f"DRILL: {words}" if incident.kind is Kind.DRILL else words


def account(incident: Incident, now: float) -> str:
    """When, what was sensed, and where things stand."""
    when = f"At {time_of_day(incident.started)}"
    if now - incident.opened >= 120:
        when += f" ({duration(now - incident.opened)} ago)"
    sentences = (f"{when} {_what(incident)}.", *incident.notes, _standing(incident))
    return " ".join(filter(None, sentences))


def advice(incident: Incident, config: Config) -> str:
    """What a contact should do about an open incident."""
    if incident.kind is Kind.DRILL:
        action = "Nobody is hurt. Acknowledge this to show that it reached you."
    elif incident.state is State.ALARM:
        action = "Call or go there now. If you cannot reach them, call the emergency services."
    else:
        action = "Resolve it once they are safe, or the alarm starts again."
    phone = config.phone and f"Phone: {config.phone}"
    entry = config.entry_notes and f"Getting in: {config.entry_notes}"
    return "\n".join(filter(None, (action, phone, entry)))


def _what(incident: Incident) -> str:
    if incident.kind is Kind.DRILL:
        return "a test of the alarm was started"
    if incident.kind is Kind.HELP:
        return "someone asked for help"
    if incident.kind is Kind.LONG_LIE:
        return "someone was seen lying on the floor"
    if incident.sensed == ("sound",):
        return "something like a fall was heard, but not seen"
    return "a fall was seen and heard" if "sound" in incident.sensed else "a fall was seen"


def _standing(incident: Incident) -> str:
    by = f" ({incident.by})" if incident.by else ""
    if incident.not_a_fall:
        return f"It was marked as not a fall{by}."
    return {
        State.SUSPECTED: "The sensor is asking whether they are all right.",
        State.RECOVERED: "They got up again, so no alarm was raised.",
        State.CANCELLED: f'"I am fine" was pressed{by}.',
        State.ALARM: "",
        State.ACKNOWLEDGED: f"The alarm was acknowledged{by}.",
        State.RESOLVED: f"It is resolved{by}.",
    }[incident.state]
