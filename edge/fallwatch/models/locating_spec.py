"""What a bundle says about its locator."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from fallwatch.features.sift_spec import SiftSpec

MOST_PATCHES = 500_000

Words = Literal["gaussians", "histogram"]
Side = Annotated[int, Meta(ge=8, le=512)]
Count = Annotated[int, Meta(ge=1, le=16)]
Aspect = Annotated[float, Meta(ge=0.01, le=100)]


class Shape(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The boxes that the search may give."""

    lowest: Annotated[int, Meta(ge=1, le=4096)] = 1  # pixels high
    narrowest: Aspect = 0.01  # width over height
    widest: Aspect = 100.0


class WindowSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A box is scaled to this size, and each of its parts is scored by a plane of its own."""

    width: Side
    height: Side
    columns: Count
    rows: Count
    sift: SiftSpec

    def __post_init__(self) -> None:
        step = self.sift.step
        if self.width % (self.columns * step) or self.height % (self.rows * step):
            raise ValueError(f"each part of the window must be a whole number of steps of {step}")
        if self.sift.sampling != "grid":
            raise ValueError("the window's patches must be on a grid")


class SearchSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    sift: SiftSpec = msgspec.field(default_factory=SiftSpec)
    pixels: Annotated[int, Meta(ge=1024, le=1 << 20)] = 150_000  # larger pictures are reduced
    searches: Annotated[int, Meta(ge=1, le=100)] = 3
    boxes: Annotated[int, Meta(ge=1, le=100)] = 3  # the most to keep for a label
    threshold: Annotated[float, Meta(ge=-100, le=100)] = 0.0

    def __post_init__(self) -> None:
        if self.pixels * len(self.sift.cells) > MOST_PATCHES * self.sift.step**2:
            raise ValueError(
                f"over {MOST_PATCHES} patches a picture; lower `pixels` or raise `step`"
            )


class LocatingSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    words: Words
    search: SearchSpec
    shapes: Annotated[dict[str, Shape], Meta(min_length=1)]  # by label
    window: WindowSpec | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted(self.shapes))
