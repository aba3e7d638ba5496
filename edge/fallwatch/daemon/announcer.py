"""Says things in the room for the page, without ever cutting the alarm's own words short."""

import queue
import time
from collections.abc import Callable

from fallwatch.alarm.terms import Speech
from fallwatch.child import Child
from fallwatch.notify.speaker import LONGEST_SECONDS, Speaker

START_SECONDS = 5


class Announcer:
    """`in_loop` runs a function on the alarm's thread, to which the speaker belongs."""

    def __init__(self, speaker: Speaker, in_loop: Callable[[Callable[[], None]], None]) -> None:
        self._speaker = speaker
        self._in_loop = in_loop

    def announce(self, speech: Speech) -> str | None:
        """Waits. None means that all of it was played; otherwise this is why not."""
        speaker = self._speaker
        started: queue.SimpleQueue[Child | str] = queue.SimpleQueue()

        def start() -> None:
            if speaker.speaking:
                started.put("the sensor is saying something else")
            else:
                speaker.say(time.monotonic(), speech)
                started.put(speaker.playing or speaker.fault or "the speaker is switched off")

        self._in_loop(start)
        try:
            playing = started.get(timeout=START_SECONDS)
        except queue.Empty:
            return "the sensor is stuck"
        if isinstance(playing, str):
            return playing
        whole = playing.wait(LONGEST_SECONDS) and speaker.playing is playing
        return speaker.fault or (None if whole else "it was cut short")
