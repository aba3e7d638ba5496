"""The [watching] table of a recipe."""

from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=1, le=100_000)]
Rate = Annotated[float, msgspec.Meta(gt=0, le=1)]


class WatchingRecipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    lying_labels: tuple[str, ...] = ()  # clips in which someone is on the floor on purpose
    films: Count = 44_000
    simulated_steps: Count = 11_000
    simulated_rate: Rate = 3e-3
    takes: Annotated[int, msgspec.Meta(ge=0, le=100)] = 10
    mixed_films: Count = 2500
    look_alikes: Annotated[int, msgspec.Meta(ge=0, le=100_000)] = 1200
    awkward_films: Annotated[int, msgspec.Meta(ge=0, le=100_000)] = 1000
    mixed_runs: Annotated[int, msgspec.Meta(ge=1, le=100)] = 2
    mixed_steps: Count = 700
    mixed_rate: Rate = 1e-3
    fall_threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.5
    decide_ticks: Annotated[int, msgspec.Meta(ge=1, le=30)] = 18
