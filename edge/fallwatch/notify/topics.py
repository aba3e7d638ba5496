"""The MQTT topics of a sensor. They hold its id, never text from the config."""

from enum import StrEnum

ONLINE, OFFLINE = "online", "offline"


class Topic(StrEnum):
    INCIDENT = "incident"
    NOTICE = "notice"
    STATE = "state"
    SOUND = "sound"
    AVAILABILITY = "availability"
    COMMAND = "command"

    def of(self, sensor_id: str) -> str:
        return f"fallwatch/{sensor_id}/{self}"
