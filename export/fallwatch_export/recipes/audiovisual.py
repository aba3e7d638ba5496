"""The [audiovisual] table of a recipe. docs/audiovisual.md explains each key."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from fallwatch.features.two_streams import StreamSettings
from fallwatch.senses import SENSES, Sense
from fallwatch_export.train.hmm import HmmRecipe

System = Literal["sound", "video", "multi-stream", "coupled-from-multi", "coupled-from-single"]


class AudiovisualRecipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    system: System = "multi-stream"
    features: StreamSettings = msgspec.field(default_factory=StreamSettings)
    video_components: Annotated[int, Meta(ge=1)] = 40
    tandem: tuple[Annotated[int, Meta(ge=1, le=4096)], ...] = ()  # the widths of hidden layers
    snr_db: Annotated[float, Meta(ge=-20, le=100)] | None = None
    other_rooms: Annotated[int, Meta(ge=0, le=20)] = 0
    total_weight: Annotated[float, Meta(ge=0.001, le=4)] = 1.0
    false_cost: Annotated[float, Meta(gt=0, le=1000)] = 1.0
    tuning_folds: Annotated[int, Meta(ge=2, le=20)] = 3
    hmm: HmmRecipe = msgspec.field(default_factory=HmmRecipe)

    def __post_init__(self) -> None:
        if self.tandem and not self.features.context:
            raise ValueError("a tandem net needs features.context")

    @property
    def senses(self) -> tuple[Sense, ...]:
        return tuple(sense for sense in SENSES if self.system == sense) or SENSES
