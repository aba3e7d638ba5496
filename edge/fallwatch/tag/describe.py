"""A recording as rows of features, a piece at a time, so that its length does not matter."""

import functools
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from fallwatch.capture.files import read_media
from fallwatch.capture.signals import Block, Frame, Picture
from fallwatch.errors import InputError
from fallwatch.features.excerpt import CEPSTRA, FRAMES_PER_SECOND, excerpts_of
from fallwatch.features.low_level import LOW_LEVEL_WIDTH, low_level
from fallwatch.features.modulation import MODULATION_WIDTH, modulation
from fallwatch.features.motion_patches import MOTION_WIDTH, PICTURES_PER_SECOND, MotionPatches
from fallwatch.features.pooling import STATISTICS, pooled
from fallwatch.features.sift import SIFT_WIDTH, sift
from fallwatch.models.kernels import Rows
from fallwatch.tag.spec import Features, Mfcc, Modulation, Motion, Pooled, Sift

Piece = dict[Features, Rows]  # of one excerpt of sound, or one picture


def width_of(features: Features) -> int:
    match features:
        case Mfcc(stack):
            return 2 * CEPSTRA * stack
        case Pooled():
            return STATISTICS * LOW_LEVEL_WIDTH
        case Modulation():
            return MODULATION_WIDTH
        case Sift():
            return SIFT_WIDTH
        case Motion():
            return MOTION_WIDTH


def describe(path: Path, wanted: Collection[Features]) -> Iterator[Piece]:
    """Raises InputError if the recording is damaged, or lacks a sense that is wanted."""
    for sense, pieces_of in (("sound", _heard), ("video", _seen)):
        if of_sense := [features for features in wanted if features.sense == sense]:
            piece = None
            for piece in pieces_of(path, of_sense):
                yield piece
            if piece is None:
                raise InputError(f"{path}: has no {sense}")


def _heard(path: Path, wanted: list[Features]) -> Iterator[Piece]:
    blocks = (item.samples for item in read_media(path, ["sound"]) if isinstance(item, Block))
    for excerpt in excerpts_of(blocks):
        piece: Piece = {}
        descriptors = functools.cache(functools.partial(low_level, excerpt))
        for features in wanted:
            if isinstance(features, Mfcc):
                piece[features] = excerpt.mfcc(features.stack)
            elif isinstance(features, Pooled):
                piece[features] = pooled(descriptors(), round(features.seconds * FRAMES_PER_SECOND))
            else:
                piece[features] = modulation(excerpt)
        yield piece


def _seen(path: Path, wanted: list[Features]) -> Iterator[Piece]:
    readers = {features: _reader(features) for features in wanted}
    for item in read_media(path, ["video"], frame_rate=PICTURES_PER_SECOND):
        if isinstance(item, Frame):
            yield {features: read(item.picture) for features, read in readers.items()}


def _reader(features: Features) -> Callable[[Picture], Rows]:
    if isinstance(features, Sift):
        return lambda picture: sift(picture, features.patches).rows
    return MotionPatches().push
