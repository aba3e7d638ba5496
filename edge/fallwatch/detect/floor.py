"""Who is on the floor: every stay that is open, though two may be tracks on one person."""

from collections.abc import Collection

from fallwatch.detect.body import Body
from fallwatch.detect.lying import ALIKE_SIZE, Lying
from fallwatch.features.scene import Scene
from fallwatch.features.tracks import Track
from fallwatch.models.body_net import Stance


class Floor:
    def __init__(self) -> None:
        self._stays: list[Lying] = []

    @property
    def is_occupied(self) -> bool:
        return any(stay.is_down for stay in self._stays)

    def holds(self, body: Body) -> bool:
        return any(stay.body is body and stay.is_down for stay in self._stays)

    def holds_near(self, track: Track) -> bool:
        return any(stay.is_down and _near(stay.body.track, track) for stay in self._stays)

    def add(self, new: Lying) -> None:
        self._stays = [*(stay for stay in self._stays if stay.body is not new.body), new]

    def update(self, scene: Scene, bodies: Collection[Body], index: int) -> Lying | None:
        """The stay that has ended in getting up, if that leaves nobody down."""
        if not self._stays:
            return None
        for stay in self._stays:
            stay.update(scene, bodies, index)
        risen = next((stay for stay in self._stays if stay.has_risen), None)
        self._stays = [stay for stay in self._stays if not stay.is_over]
        if risen is None:
            return None
        self._stays = [stay for stay in self._stays if not _is_part(stay.body, risen.body.track)]
        someone = any(stay.is_down or stay.body.stance is Stance.FLOOR for stay in self._stays)
        return None if someone else risen


def _is_part(body: Body, of: Track) -> bool:
    """Whether its track was only on a limb or a shadow of the other."""
    whole = body.stance is Stance.FLOOR and body.track.size > ALIKE_SIZE * of.size
    return _near(body.track, of) and not whole


def _near(a: Track, b: Track) -> bool:
    return max(abs(a.x - b.x), abs(a.y - b.y)) < max(a.size, b.size)
