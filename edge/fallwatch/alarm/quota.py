"""Keeps messages inside a service's daily limit, such as the 250 of ntfy.sh."""

from dataclasses import dataclass

import msgspec

DAY = 86_400


class Spent(msgspec.Struct):
    """How much of a quota was used up, as of `time`."""

    messages: float = 0.0
    time: float = 0.0


@dataclass(frozen=True)
class Quota:
    """A token bucket: at most `burst + per_day` messages in any day."""

    burst: int
    per_day: int

    def take(self, spent: Spent, now: float, messages: int = 1, leave: int = 0) -> bool:
        used = max(spent.messages - (now - spent.time) * self.per_day / DAY, 0) + messages
        if used + leave > self.burst:
            return False
        spent.messages, spent.time = used, now
        return True


# These two leave 70 messages a day for the first calls of new incidents and their answers.
REPEATS = Quota(burst=24, per_day=96)
NOTICES = Quota(burst=20, per_day=40)
