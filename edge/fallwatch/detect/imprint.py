"""The pixels that a body covers where it lies, and what they showed before."""

import numpy as np
from numpy.typing import NDArray

from fallwatch.features.filters import blur, laplacian
from fallwatch.features.scene import Scene
from fallwatch.features.tracks import Track

FAINTEST = 8  # grey levels
FEWEST_PIXELS = 30
ALIKE = 0.35  # of the difference between the body and what it hides


class Imprint:
    """Tells a person who is still there, or hidden by a visitor, from one who has left."""

    def __init__(self, scene: Scene, track: Track, earlier: "Imprint | None" = None) -> None:
        """The background soon takes in a still body, so a later imprint keeps the first's room."""
        self._room: NDArray[np.float32] = (
            earlier._room * (scene.brightness / earlier._brightness)
            if earlier
            else scene.background.copy()
        )
        reach = 0.6 * track.size
        top, left = (max(round(centre - reach), 0) for centre in (track.y, track.x))
        self._window = np.s_[top : round(track.y + reach), left : round(track.x + reach)]
        now, before = scene.current[self._window], self._room[self._window]
        # Where the person came from differs from the background too, but has lost detail.
        self._mask = (abs(now - before) > FAINTEST + 2 * scene.noise) & (
            _detail(now) > _detail(before)
        )
        self._body, self._floor = now[self._mask], before[self._mask]
        self._brightness: float = scene.brightness
        rows, columns = np.nonzero(self._mask)
        self.pixels = len(rows)
        self.is_clear = self.pixels >= FEWEST_PIXELS
        x, y = track.x, track.y
        if self.is_clear:
            x, y = left + float(np.median(columns)), top + float(np.median(rows))
        self.centre = x / scene.shape[1], y / scene.shape[0]

    def shares(self, scene: Scene) -> tuple[float, float]:
        """How much of the place shows the body as it lay, and how much the floor under it."""
        if not self.is_clear:
            return 0.0, 0.0
        now = scene.current[self._window][self._mask] * (self._brightness / scene.brightness)
        allowed = ALIKE * abs(self._body - self._floor)
        body, floor = (
            int(np.count_nonzero(abs(now - was) < allowed)) / self.pixels
            for was in (self._body, self._floor)
        )
        return body, floor

    def has_same_surroundings(self, scene: Scene) -> bool:
        """Whether most of what lies round the body looks as it did: not after a change of light."""
        now = scene.current[self._window] * (self._brightness / scene.brightness)
        unchanged = abs(now - self._room[self._window]) < FAINTEST + 2 * scene.noise
        around = int((unchanged & ~self._mask).sum())
        return self.is_clear and 2 * around > self._mask.size - self.pixels


def _detail(picture: NDArray[np.float32]) -> NDArray[np.float32]:
    return blur(abs(laplacian(picture)), 9)
