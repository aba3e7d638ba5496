"""The [tagging] table of a recipe."""

from typing import Annotated, Literal

import msgspec

from fallwatch.senses import Sense
from fallwatch.tag.spec import Systems, senses_of


class TaggingRecipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    systems: Systems
    fusion: Literal["average", "weighted"] = "average"  # weights are fitted on left-out halves
    # Past this many clips, kernels are approximated from a sample of that size.
    examples: Annotated[int, msgspec.Meta(ge=2, le=20_000)] = 2000

    def __post_init__(self) -> None:
        voices = [voice for system in self.systems for voice in system.voices]
        if twice := next((voice for voice in voices if voices.count(voice) > 1), None):
            raise ValueError(f"two systems or classifiers are both {twice!r}")

    @property
    def senses(self) -> tuple[Sense, ...]:
        return senses_of(self.systems)
