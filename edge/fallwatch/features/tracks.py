"""Follows each moving thing with a square window the size of its body."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fallwatch.capture.signals import Picture
from fallwatch.features.scene import CELL, Blob, Scene

# Looking at every tick finds no more falls, and slow movement shows less between pictures.
LOOK_TICKS = 2
MOST_TRACKS = 6
MOST_WATCHED = 3
LINGER_TICKS = 30  # a track is watched this long after it last moved, then sleeps
FEWEST_CELLS_TO_START = 6
SMALLEST_BODY = 24
WINDOW_PER_BODY = 1.3
# A slow camera's pictures may come repeated; more repeats than this are a still room.
MOST_REPEATS = 5
FACTS = 17
LONGEST_SLEEP_TICKS = 100  # by when a still body has become background
HEIGHT_MEMORY_TICKS = 15, 50


@dataclass(slots=True, eq=False)
class Track:
    """A square in pixels. It stays where it is through any stillness."""

    x: float
    y: float
    size: float
    body: float  # the size to return to when a shadow or a lamp has swollen it
    moved_at: int
    looked_at: int
    usual_heights: list[float]  # y, averaged over each of HEIGHT_MEMORY_TICKS

    @classmethod
    def round(cls, blob: Blob, index: int) -> "Track":
        x, y = (blob.left + blob.right) / 2, (blob.top + blob.bottom) / 2
        return cls(x, y, _extent(blob), _extent(blob), index, index, [y, y])

    def overlap(self, blob: Blob) -> float:
        reach = 0.6 * self.size
        across = min(blob.right, self.x + reach) - max(blob.left, self.x - reach)
        down = min(blob.bottom, self.y + reach) - max(blob.top, self.y - reach)
        return max(across, 0) * max(down, 0)

    def follow(self, blob: Blob, index: int) -> None:
        # A waving arm must not shrink the window or pull it off the body.
        whole = min(blob.cells * CELL**2 / (0.15 * self.body**2), 1) ** 1.5
        extent = _extent(blob)
        if extent > self.body:
            self.body += 0.4 * min(extent - self.body, 0.6 * self.body)
        else:
            self.body += 0.18 * whole * (extent - self.body)
        wanted = max(extent, self.body)
        self.size += (0.8 if wanted > self.size else 0.35) * (wanted - self.size)
        self.x = self._pulled(self.x, blob.left, blob.right, whole)
        self.y = self._pulled(self.y, blob.top, blob.bottom, whole)
        self.moved_at = index

    def sinking(self, ticks: int) -> list[float]:
        """How far below its usual heights it is, which then move on by `ticks`."""
        below = [self.y - usual for usual in self.usual_heights]
        self.usual_heights = [
            self.y - drop * math.exp(-ticks / memory)
            for drop, memory in zip(below, HEIGHT_MEMORY_TICKS, strict=True)
        ]
        return [math.tanh(2 * drop / self.body) for drop in below]

    def _pulled(self, centre: float, low: int, high: int, whole: float) -> float:
        middle, slack = (low + high) / 2, max(self.size - (high - low), 0) / 2
        centre += 0.6 * whole * (middle - centre)
        return min(max(centre, middle - slack), middle + slack)


@dataclass(frozen=True, slots=True)
class Glimpse:
    """One look at a track: image planes, and FACTS numbers about the window itself."""

    track: Track
    planes: NDArray[np.int8]
    facts: NDArray[np.float32]


class Tracker:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.scene = Scene(shape)
        self.tracks: list[Track] = []
        self._pixels = b""
        self._changed_at = -1
        self.looked_at = -LOOK_TICKS
        self.upheaval_at = -1  # when the whole view last changed, hiding what moved in it

    def push(self, index: int, picture: Picture) -> list[Glimpse]:
        """A glimpse of each track that moved lately, given tick `index`'s picture."""
        if index - self.looked_at < LOOK_TICKS:
            return []
        pixels = picture.tobytes()
        repeated = pixels == self._pixels
        if repeated and index - self._changed_at <= MOST_REPEATS:
            return []
        ticks, self.looked_at = index - self.looked_at, index
        if not repeated:
            self._pixels, self._changed_at = pixels, index
        blobs = self.scene.update(picture, ticks)
        if blobs is None:
            self.upheaval_at = index
        claims = self._assign(blobs or [], index)
        self.tracks.sort(key=lambda track: (track in claims, track.moved_at, track.size))
        del self.tracks[:-MOST_TRACKS]
        return [
            self._look(track, claims.get(track), index, ticks, blobs is None)
            for track in self.tracks[-MOST_WATCHED:]
            if track in claims or index - track.moved_at <= LINGER_TICKS
        ]

    def _assign(self, blobs: list[Blob], index: int) -> dict[Track, Blob]:
        claims: dict[Track, Blob] = {}
        for blob in blobs:
            best, best_fit = None, 0.0
            for track in self.tracks:
                if track in claims and _distance(claims[track], blob) > 0.4 * track.body:
                    continue
                # Someone who walks past a person lying still keeps their own track.
                fit = track.overlap(blob) * (1 if index - track.moved_at <= 10 else 0.2)
                if (fit := fit * (1 + track.size / 1000)) > best_fit:
                    best, best_fit = track, fit
            if best is not None:
                claims[best] = _union(claims[best], blob) if best in claims else blob
            elif blob.cells >= FEWEST_CELLS_TO_START:
                self.tracks.append(Track.round(blob, index))
                claims[self.tracks[-1]] = blob
        return claims

    def _look(
        self, track: Track, blob: Blob | None, index: int, ticks: int, upheaval: bool
    ) -> Glimpse:
        x, y, size = track.x, track.y, track.size
        if blob is not None:
            track.follow(blob, index)
        height, width = self.scene.shape
        side = WINDOW_PER_BODY * track.size
        slept, track.looked_at = index - track.looked_at, index
        margins = (track.x, width - track.x, track.y, height - track.y)
        facts = (
            math.tanh(5 * (track.x - x) / side),
            math.tanh(5 * (track.y - y) / side),
            math.tanh(3 * math.log(track.size / size)),
            math.log(track.size / 64),
            math.log(min(ticks, LINGER_TICKS) / LOOK_TICKS) / 2,
            upheaval,
            *(max(1 - 2 * margin / side, 0) for margin in margins),
            math.log(track.size / track.body),
            self._enclosure(track),
            *track.sinking(slept),
            2 * track.y / height - 1,
            min(slept / LONGEST_SLEEP_TICKS, 1),
            math.tanh(20 * self.scene.noise / self.scene.brightness),
        )
        planes = self.scene.glimpse(track.x, track.y, side, min(ticks, MOST_REPEATS))
        return Glimpse(track, planes, np.array(facts, np.float32))

    def _enclosure(self, track: Track) -> float:
        """Above 0 if the track lies in a larger one, and so may be a limb of its body."""
        around = [
            other.size
            for other in self.tracks
            if max(abs(other.x - track.x), abs(other.y - track.y)) <= other.size / 2
            and track.moved_at - other.moved_at <= 2 * LINGER_TICKS
        ]
        return math.log(max(around) / track.size)


def _extent(blob: Blob) -> int:
    return max(blob.right - blob.left, blob.bottom - blob.top, SMALLEST_BODY)


def _distance(a: Blob, b: Blob) -> int:
    return max(a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom)


def _union(a: Blob, b: Blob) -> Blob:
    left, top = min(a.left, b.left), min(a.top, b.top)
    return Blob(left, top, max(a.right, b.right), max(a.bottom, b.bottom), a.cells + b.cells)
