"""The [locating] table of a recipe. docs/locating.md explains each key."""

from typing import Annotated

import msgspec
from msgspec import Meta

from fallwatch.models.locating_spec import SearchSpec, WindowSpec, Words

Zoom = Annotated[float, Meta(ge=0.25, le=4)]


class LocatingRecipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    words: Words = "gaussians"
    mixtures: Annotated[int, Meta(ge=1, le=4096)] = 64  # or keywords
    components: Annotated[int, Meta(ge=1, le=128)] = 64
    relevance: Annotated[float, Meta(ge=0, le=1000)] = 4.0
    normalised: Annotated[int, Meta(ge=0, le=1000)] = 100  # directions that WCCN damps
    cost: Annotated[float, Meta(gt=0, le=1e6)] = 10.0  # the SVM's C, for vectors about 1 long
    pictures: Annotated[int, Meta(ge=2, le=10_000)] = 1200  # the most to train on
    zoom: tuple[Zoom, Zoom] = (1.0, 1.0)  # each training picture is scaled by a factor in between
    keep_shape: bool = True  # search only for boxes shaped like those of training
    search: SearchSpec = msgspec.field(default_factory=SearchSpec)
    window: WindowSpec | None = None
