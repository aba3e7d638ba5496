"""Limits guesses at the code and the password."""

import threading

# (tries, seconds). The second holds however many addresses one guesser has.
EACH_ADDRESS = (5, 15 * 60)
EVERYONE = (30, 60 * 60)


class Tries:
    """A try is counted before it is checked, so that many at once cannot pass the limit."""

    def __init__(self) -> None:
        self._tries: list[tuple[float, str]] = []
        self._turn = threading.Lock()

    def take(self, address: str, now: float) -> float:
        """0 if `address` may try now, or else the seconds to wait."""
        with self._turn:
            self._tries = self._tries[-EVERYONE[0] :]
            own = [when for when, who in self._tries if who == address]
            everyone = [when for when, _ in self._tries]
            wait = max(_wait(own, now, *EACH_ADDRESS), _wait(everyone, now, *EVERYONE))
            if not wait:
                self._tries.append((now, address))
            return wait

    def forgive(self, address: str) -> None:
        with self._turn:
            self._tries = [(when, who) for when, who in self._tries if who != address]


def _wait(times: list[float], now: float, most: int, seconds: float) -> float:
    return max(times[-most] + seconds - now, 0) if len(times) >= most else 0
