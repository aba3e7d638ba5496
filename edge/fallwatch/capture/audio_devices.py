"""Finds sound devices by name, since their card numbers change."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any, Literal

from fallwatch.errors import InputError


@contextlib.contextmanager
def portaudio() -> Iterator[tuple[Any, Any]]:
    """The pyaudio module and a new PyAudio, which alone sees a device that has come back."""
    try:
        import pyaudio
    except ImportError:
        raise InputError("PyAudio is not installed; see the `device` extra") from None
    system = pyaudio.PyAudio()
    try:
        yield pyaudio, system
    finally:
        system.terminate()


def find_device(system: Any, name: str, direction: Literal["Input", "Output"]) -> dict[str, Any]:
    """The first device whose name holds `name`; with no name, the default or else the first."""
    devices = [system.get_device_info_by_index(i) for i in range(system.get_device_count())]
    devices = [device for device in devices if device[f"max{direction}Channels"]]
    if not name:
        with contextlib.suppress(OSError):
            return getattr(system, f"get_default_{direction.lower()}_device_info")()
    for device in devices:
        if _plain(name) in _plain(device["name"]):
            return device
    what = "microphone" if direction == "Input" else "speaker"
    if not devices:
        raise InputError(f"no {what} found")
    names = ", ".join(repr(device["name"]) for device in devices)
    raise InputError(f"no {what} named {name!r}; there is {names}")


def device_names() -> tuple[list[str], list[str]]:
    """Of the microphones and of the speakers. One that is in use is not listed."""
    try:
        with portaudio() as (_, system):
            devices = [system.get_device_info_by_index(i) for i in range(system.get_device_count())]
    except InputError:
        return [], []  # the microphone's own fault says why
    microphones, speakers = (
        list(dict.fromkeys(_unnumbered(each["name"]) for each in devices if each[channels]))
        for channels in ("maxInputChannels", "maxOutputChannels")
    )
    return microphones, speakers


def _unnumbered(name: str) -> str:
    return re.sub(r"\s*\(hw:\d+,\d+\)", "", name)


def _plain(name: str) -> str:
    return _unnumbered(name).casefold()
