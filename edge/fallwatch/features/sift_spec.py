"""Where SIFT patches are taken."""

from typing import Annotated, Literal

import msgspec

CellSide = Annotated[int, msgspec.Meta(ge=1, le=64)]


class SiftSpec(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    sampling: Literal["grid", "detector"] = "grid"
    # On the grid: a patch is 4 x 4 cells of each of these sides, every `step` pixels.
    cells: Annotated[tuple[CellSide, ...], msgspec.Meta(min_length=1, max_length=16)] = (2, 4, 6)
    step: Annotated[int, msgspec.Meta(ge=1, le=256)] = 4
