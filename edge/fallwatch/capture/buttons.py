"""Push buttons, on a GPIO pin or on USB."""

import logging
import struct
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fallwatch.config import Button

# The kernel's struct input_event: a time, a type, a key code, and 1 for a press.
INPUT_EVENT = struct.Struct("llHHi")
KEY_EVENT, PRESS = 1, 1
BOUNCE_SECONDS = 0.05
RETRY_SECONDS = 2

log = logging.getLogger(__name__)


def open_button(settings: Button) -> Any:
    """The device's file, or a gpiozero Button. Raises OSError."""
    if settings.device:
        return Path(settings.device).open("rb", buffering=0)
    try:
        import gpiozero

        return gpiozero.Button(settings.gpio, bounce_time=BOUNCE_SECONDS)
    except Exception as error:  # gpiozero's pin libraries each have errors of their own
        raise OSError(f"GPIO {settings.gpio}: {error}") from None


class ButtonWatcher:
    """Calls `on_press` from another thread. A button that is missing is looked for again."""

    def __init__(self, settings: Button, on_press: Callable[[], None]) -> None:
        self.fault: str | None = "not opened yet"
        self._settings = settings
        self._on_press = on_press
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        while True:
            try:
                with open_button(self._settings) as button:
                    self._watch(button)
                cause = "it was unplugged"
            except OSError as error:
                cause = error.strerror or str(error)
            if cause != self.fault:
                log.warning("button: %s", cause)
            self.fault = cause
            time.sleep(RETRY_SECONDS)

    def _watch(self, button: Any) -> None:
        if self._settings.device:
            self._read_keys(button)
        else:
            button.when_pressed = lambda: self._on_press()
            self.fault = None
            threading.Event().wait()

    def _read_keys(self, button: Any) -> None:
        self.fault = None
        while data := button.read(INPUT_EVENT.size):
            if len(data) != INPUT_EVENT.size:
                raise OSError("not an event device")
            *_, kind, key, value = INPUT_EVENT.unpack(data)
            if (kind, value) == (KEY_EVENT, PRESS) and self._settings.key in (None, key):
                self._on_press()
