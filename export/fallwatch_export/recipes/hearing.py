"""The [hearing] table of a recipe. Defaults are the thesis's, where it gives them."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from fallwatch.detect.hearing import BatchTicks, Reporting, grid_of
from fallwatch.features.sound import SoundSettings
from fallwatch.models.hmm import Penalty
from fallwatch.models.tandem import Layer, stride_of
from fallwatch_export.corpus.scenes import SceneRecipe
from fallwatch_export.corpus.sounds import Labelling
from fallwatch_export.train.hmm import HmmRecipe

Count = Annotated[int, Meta(ge=1, le=1024)]
Chance = Annotated[float, Meta(gt=0, lt=1)]
NetFormat = Literal["onnx", "onnx-int8", "tflite-int8"]


class TandemRecipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    layers: tuple[Layer, ...] = (Layer(1200, taps=5),)
    delay: Annotated[int, Meta(ge=0, le=1000)] = 2  # rows that the net sees past the one it labels
    append: bool = True
    dropout: Annotated[float, Meta(ge=0, le=0.9)] = 0.0  # of bands and of wide layers' channels
    rounds: Count = 1  # each on freshly mixed scenes
    epochs: Count = 4  # in each round
    format: NetFormat = "onnx"


class RescoringRecipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    mixtures: Count = 128
    relevance: Annotated[float, Meta(ge=0, le=1000)] = 4.0
    cost: Annotated[float, Meta(gt=0, le=1e6)] = 10.0  # the SVM's C, for vectors about 1 long
    window_seconds: Annotated[float, Meta(ge=0.2, le=30)] = 1.0
    confusable: tuple[str, ...] | None = None  # labels to rescore; else chosen on held-out sound


class SpottingRecipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each threshold is where a peak in the held-out scenes has this chance of being a fall."""

    fall: Chance = 0.6
    possible_fall: Chance = 0.15
    # A sound that was taken for a fall is drawn this many times as often in later rounds.
    hard_negatives: Annotated[float, Meta(ge=1, le=100)] = 4.0


class HearingRecipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    labels: Labelling = msgspec.field(default_factory=Labelling)
    use_videos: bool = True  # train on the sound of clips that have pictures too
    held_out: Annotated[float, Meta(gt=0, le=0.5)] = 0.25
    held_out_hours: Annotated[float, Meta(gt=0, le=100)] = 0.25  # of scenes
    scenes: SceneRecipe | None = None
    sound: SoundSettings = msgspec.field(default_factory=SoundSettings)
    batch_ticks: BatchTicks = 1
    select: Count | None = None  # how many of the features to keep
    tandem: TandemRecipe | None = None
    hmm: HmmRecipe = msgspec.field(default_factory=HmmRecipe)
    insertion_penalties: tuple[Penalty, ...] = ()  # the best on held-out sound is kept
    rescoring: RescoringRecipe | None = None
    spotting: SpottingRecipe | None = None
    reporting: Reporting = msgspec.field(default_factory=Reporting)

    def __post_init__(self) -> None:
        layers = self.tandem.layers if self.tandem else ()
        grid = grid_of(self.sound, tuple(range(self.select or 0)))
        if grid.width > self.sound.width:
            raise ValueError(f"cannot select {self.select} of {self.sound.width} features")
        for number, layer in enumerate(layers, 1):
            if not (grid := grid.after(layer)).bands:
                raise ValueError(f"layer {number} takes more bands than it is given")
        if self.sound.rows_per_tick % stride_of(layers):
            raise ValueError(f"the strides must divide a tick's {self.sound.rows_per_tick} rows")
        if self.spotting and not (layers and stride_of(layers) == self.sound.rows_per_tick):
            raise ValueError("spotting needs a tandem net whose strides leave one row a tick")
        if self.reporting.gate_db and self.sound.kind != "contrast":
            raise ValueError("gate_db needs contrast features")
