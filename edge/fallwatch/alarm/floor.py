"""Times how long someone has been on the floor."""

from fallwatch.detect.events import Condition, Posture, Status

# With a clear view, a person not seen on the floor for this long is no longer there.
LOST_SECONDS = 30


class Floor:
    def __init__(self, long_lie_seconds: float) -> None:
        self._long_lie_seconds = long_lie_seconds
        self._due: float | None = None
        self._doubted_since: float | None = None
        self.occupied = False
        self.notes: tuple[str, ...] = ()

    def observe(self, now: float, status: Status) -> None:
        self.occupied = status.posture is Posture.ON_FLOOR
        if self.occupied:
            self._doubted_since = None
            if self._due is None:
                self._due = now + self._long_lie_seconds
        elif status.posture is Posture.UPRIGHT:
            self.clear()
        elif status.seeing is not Condition.OK:
            # Losing the picture is no reason to think that they are up.
            self._doubted_since = None
        elif self._doubted_since is None:
            self._doubted_since = now
        elif now - self._doubted_since >= LOST_SECONDS:
            self.clear()

    def clear(self) -> None:
        self._due, self._doubted_since, self.occupied, self.notes = None, None, False, ()

    def excuse(self, now: float, seconds: float, *notes: str) -> None:
        """A person has answered for it: ask again in `seconds`, if they are still seen there."""
        if self._due is None or not (self.occupied or self._doubted_since is not None):
            self.clear()
        else:
            self._due, self.notes = now + seconds, notes

    def overdue(self, now: float) -> bool:
        return self._due is not None and now >= self._due and self._doubted_since is None
