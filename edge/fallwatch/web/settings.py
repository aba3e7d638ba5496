"""The settings that the page may see and change. Secrets go in and never come out."""

import re
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType

from fallwatch.config import Config
from fallwatch.config_file import Tables
from fallwatch.errors import InputError
from fallwatch.notify.overview import NTFY_URL

# Stands for a camera's URL, which may hold a password.
NETWORK_CAMERA = "network"
# Not every source that FFmpeg opens: some would read the sensor's own files.
CAMERA_SOURCE = re.compile(r"|picamera|/dev/v4l/by-id/[^/]+|/dev/video\d+|(rtsp|http)s?://.+")
SHOWN = ("name", "phone", "entry_notes", "confirm_seconds", "escalate_seconds", "sensitivity")


class _Part(msgspec.Struct, forbid_unknown_fields=True):
    pass


class SoundDevice(_Part):
    enabled: bool | UnsetType = UNSET
    device: str | UnsetType = UNSET


class Camera(_Part):
    enabled: bool | UnsetType = UNSET
    source: str | UnsetType = UNSET
    rotation: int | UnsetType = UNSET


class Address(_Part):
    url: str


class Contact(_Part):
    """Without `url`, it is the present contact of that name."""

    name: str
    url: str = ""


class Zone(_Part):
    kind: str
    left: float
    top: float
    right: float
    bottom: float
    name: str = ""


class Change(_Part):
    """Only shapes are checked here. The reader of the settings file judges the values."""

    name: str | UnsetType = UNSET
    phone: str | UnsetType = UNSET
    entry_notes: str | UnsetType = UNSET
    confirm_seconds: float | UnsetType = UNSET
    escalate_seconds: float | UnsetType = UNSET
    sensitivity: str | UnsetType = UNSET
    microphone: SoundDevice | UnsetType = UNSET
    speaker: SoundDevice | UnsetType = UNSET
    camera: Camera | UnsetType = UNSET
    heartbeat: Address | UnsetType = UNSET
    mqtt: Address | UnsetType = UNSET
    contacts: list[Contact] | UnsetType = UNSET
    zones: list[Zone] | UnsetType = UNSET


def shown(config: Config) -> dict[str, Any]:
    camera = msgspec.structs.asdict(config.camera)
    if "://" in config.camera.source:
        camera["source"] = NETWORK_CAMERA
    return {
        **{key: getattr(config, key) for key in SHOWN},
        "microphone": config.microphone,
        "speaker": {"enabled": config.speaker.enabled, "device": config.speaker.device},
        "camera": camera,
        "has_heartbeat": bool(config.heartbeat.url),
        "has_mqtt": bool(config.mqtt.url),
        "contacts": [
            {"name": each.name, "can_answer": bool(NTFY_URL.match(each.url))}
            for each in config.contacts
        ],
        "zones": config.zones,
    }


def changed(tables: Tables, present: Config, change: Change) -> Tables:
    """`tables`, which read as `present`, with the change made. Lists are replaced whole."""
    given: Tables = msgspec.to_builtins(change)
    source = given.get("camera", {}).get("source", present.camera.source)
    if source != present.camera.source and not CAMERA_SOURCE.fullmatch(source):
        raise InputError("camera.source: not a camera, nor an rtsp:// or http:// address")
    urls = {contact.name: contact.url for contact in present.contacts}
    for contact in given.get("contacts", ()):
        if not contact["url"] and contact["name"] not in urls:
            raise InputError(f"{contact['name']}: a new contact needs a `url`")
        contact["url"] = contact["url"] or urls[contact["name"]]
    merged = {
        key: {**tables.get(key, {}), **value} if isinstance(value, dict) else value
        for key, value in given.items()
    }
    # An empty list would stop someone from adding [[contacts]] to the file by hand.
    return {key: value for key, value in (tables | merged).items() if value != []}
