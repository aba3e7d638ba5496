"""The discovery message from which Home Assistant builds the sensor's entities."""

from typing import Any

from fallwatch.alarm.machine import LONGEST_AWAY_SECONDS
from fallwatch.alarm.quota import DAY
from fallwatch.alarm.terms import OPEN_STATES, Action
from fallwatch.detect.events import GLASS, SCREAM, Condition
from fallwatch.notify.topics import OFFLINE, ONLINE, Topic

SOUND_EVENTS = (SCREAM, GLASS)
BUTTONS = {
    Action.ACKNOWLEDGE: "Acknowledge",
    Action.RESOLVE: "Resolve",
    Action.NOT_A_FALL: "Not a fall",
    Action.CANCEL: "I am fine",
    Action.HELP: "Call for help",
    Action.DRILL: "Drill",
}


def discovery(name: str, sensor_id: str) -> dict[str, Any]:
    state, command = Topic.STATE.of(sensor_id), Topic.COMMAND.of(sensor_id)
    availability = Topic.AVAILABILITY.of(sensor_id)

    def reads(platform: str, name: str, value: str, **more: Any) -> dict[str, Any]:
        template = "{{ " + value + " }}"
        return entity(platform, name, state_topic=state, value_template=template, **more)

    def flag(name: str, condition: str, **more: Any) -> dict[str, Any]:
        return reads("binary_sensor", name, f"'ON' if {condition} else 'OFF'", **more)

    def entity(platform: str, name: str, **more: Any) -> dict[str, Any]:
        return {"platform": platform, "name": name, "availability_topic": availability, **more}

    def attributes(value: str) -> dict[str, str]:
        template = "{{ (" + value + ") | tojson }}"
        return {"json_attributes_topic": state, "json_attributes_template": template}

    def order(action: Action, more: str = "") -> str:
        return f'{{"action": "{action}", "by": "Home Assistant"{more}}}'

    def condition(name: str, field: str) -> dict[str, Any]:
        options = list(Condition)
        return reads("sensor", name, f"value_json.{field}", device_class="enum", options=options)

    newest = attributes("value_json.incidents[-1] if value_json.incidents else {}")
    components = {
        "fall": flag("Fall", "value_json.incidents", device_class="safety", **newest),
        "alarm": flag(
            "Alarm",
            "'alarm' in value_json.incidents | map(attribute='state')",
            device_class="safety",
            **newest,
        ),
        "incident": reads(
            "sensor",
            "Incident",
            "value_json.incidents[-1].state if value_json.incidents else 'clear'",
            device_class="enum",
            options=["clear", *OPEN_STATES],
        ),
        "on_floor": flag("On floor", "value_json.posture == 'on_floor'"),
        "problem": flag(
            "Problem",
            "value_json.problems",
            device_class="problem",
            **attributes("{'problems': value_json.problems, 'gaps': value_json.gaps}"),
        ),
        "hearing": condition("Microphone", "hearing"),
        "seeing": condition("Camera", "seeing"),
        "last_activity": reads(
            "sensor", "Last activity", "value_json.last_activity", device_class="timestamp"
        ),
        "sound": entity(
            "event", "Sound", state_topic=Topic.SOUND.of(sensor_id), event_types=SOUND_EVENTS
        ),
        # This one stays available, so that it can show a dead sensor.
        "connected": {
            "platform": "binary_sensor",
            "name": "Connected",
            "device_class": "connectivity",
            "state_topic": availability,
            "payload_on": ONLINE,
            "payload_off": OFFLINE,
        },
        "pause": reads(
            "switch",
            "Pause",
            "'ON' if value_json.pause_minutes else 'OFF'",
            command_topic=command,
            payload_on=order(Action.PAUSE),
            payload_off=order(Action.RESUME),
            state_on="ON",
            state_off="OFF",
        ),
        "away": reads(
            "number",
            "Away",
            "value_json.away_days",
            command_topic=command,
            command_template=order(Action.AWAY, f', "seconds": {{{{ value * {DAY} }}}}'),
            min=0,
            max=LONGEST_AWAY_SECONDS // DAY,
            mode="box",
            unit_of_measurement="d",
        ),
    }
    for action, label in BUTTONS.items():
        components[action] = entity(
            "button", label, command_topic=command, payload_press=order(action)
        )
    return {
        "device": {"identifiers": [f"fallwatch_{sensor_id}"], "name": name, "model": "fallwatch"},
        "origin": {"name": "fallwatch"},
        "components": {
            str(key): {**component, "unique_id": f"fallwatch_{sensor_id}_{key}", "qos": 1}
            for key, component in components.items()
        },
    }
