"""What a tagger is made of. A recipe and a manifest describe a system in the same words."""

from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec import Meta

from fallwatch.features.sift_spec import SiftSpec
from fallwatch.senses import SENSES, Sense

Share = Annotated[float, Meta(gt=0, le=1)]
Choices = Annotated[
    tuple[Annotated[float, Meta(ge=1e-4, le=1e4)], ...], Meta(min_length=1, max_length=16)
]
Directions = Annotated[int, Meta(ge=0, le=2000)]


class _Kind(
    msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind", tag=str.lower
):
    pass


class Mfcc(_Kind, frozen=True):
    """20 cepstra and their deltas every 10 ms, `stack` frames to a row."""

    sense: ClassVar[Sense] = "sound"
    stack: Annotated[int, Meta(ge=1, le=15)] = 1


class Pooled(_Kind, frozen=True):
    """Statistics of many low-level descriptors over a window, every 100 ms."""

    sense: ClassVar[Sense] = "sound"
    seconds: Annotated[float, Meta(ge=0.1, le=10)] = 2.0


class Modulation(_Kind, frozen=True):
    """How the spectrogram ripples in time and frequency, every 50 ms."""

    sense: ClassVar[Sense] = "sound"


class Sift(_Kind, frozen=True):
    sense: ClassVar[Sense] = "video"
    patches: SiftSpec = SiftSpec(cells=(2, 4), step=12)


class Motion(_Kind, frozen=True):
    """Histograms of the optical flow and of its edges, wherever something moves."""

    sense: ClassVar[Sense] = "video"


Features = Mfcc | Pooled | Modulation | Sift | Motion


class Projection(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Done in this order."""

    standardise: bool = False
    select: Share = 1.0  # the share of the features to keep, by information gain
    components: Annotated[int, Meta(ge=0, le=1024)] = 0  # principal ones; 0 leaves the axes alone
    whiten: bool = False


class Words(_Kind, frozen=True):
    """A histogram of a codebook's words, in which each row votes 1, 1/2, 1/3... for its nearest."""

    words: Annotated[int, Meta(ge=1, le=100_000)] = 4096
    method: Literal["kmeans", "random"] = "kmeans"
    nearest: Annotated[int, Meta(ge=1, le=30)] = 1
    searched: Share = 1.0  # of the codebook, around each row; less is quicker, and not exact
    merge_to: Annotated[int, Meta(ge=0)] = 0  # bins left by single linkage; 0: one a word
    topics: Annotated[int, Meta(ge=0, le=2000)] = 0  # LDA topics in place of the bins


class Supervector(_Kind, frozen=True):
    mixtures: Annotated[int, Meta(ge=1, le=4096)] = 64
    relevance: Annotated[float, Meta(ge=0, le=1e4)] = 0.0
    unit_length: bool = False
    equal_gaussians: bool = False  # each one's shift is scaled to the same length


class Moments(_Kind, frozen=True):
    """Each feature's mean, deviation and maximum over the clip."""


Summary = Words | Supervector | Moments


class Svm(_Kind, frozen=True):
    """One against all. Its cost and sharpness are chosen inside the training clips."""

    kernel: Literal["chi2", "rbf", "linear"] = "rbf"
    costs: Choices = (10.0,)
    sharpness: Choices = (0.5, 1.0, 2.0)  # of exp(-sharpness * distance / mean distance)
    wccn: Directions = 0

    def __post_init__(self) -> None:
        if self.wccn and self.kernel != "linear":
            raise ValueError("wccn needs the linear kernel")


class Neighbour(_Kind, frozen=True):
    """The nearest training clip of each label."""


class Centroid(_Kind, frozen=True):
    wccn: Directions = 0


Classifier = Svm | Neighbour | Centroid


class System(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1, max_length=60)]
    features: Features
    projection: Projection | None = None
    summary: Summary
    classifiers: Annotated[tuple[Classifier, ...], Meta(min_length=1, max_length=8)] = (Svm(),)

    def __post_init__(self) -> None:
        kernels = {each.kernel for each in self.classifiers if isinstance(each, Svm)}
        if "chi2" in kernels and not isinstance(self.summary, Words):
            raise ValueError("the chi2 kernel needs a histogram of words")

    @property
    def voices(self) -> list[str]:
        """A name for each classifier."""
        if len(self.classifiers) == 1:
            return [self.name]
        return [f"{self.name}: {_title(classifier)}" for classifier in self.classifiers]


Systems = Annotated[tuple[System, ...], Meta(min_length=1, max_length=64)]


class TaggingSpec(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    labels: Annotated[tuple[str, ...], Meta(min_length=1)]
    exclusive: bool  # a clip has exactly one label, so its scores sum to 1
    systems: Systems

    @property
    def senses(self) -> tuple[Sense, ...]:
        return senses_of(self.systems)

    @property
    def voices(self) -> list[str]:
        return [voice for system in self.systems for voice in system.voices]


def senses_of(systems: tuple[System, ...]) -> tuple[Sense, ...]:
    return tuple(sense for sense in SENSES if any(s.features.sense == sense for s in systems))


def _title(classifier: Classifier) -> str:
    if isinstance(classifier, Neighbour):
        return "nearest neighbour"
    kind = f"{classifier.kernel} SVM" if isinstance(classifier, Svm) else "nearest centroid"
    return f"WCCN, {kind}" if classifier.wccn else kind
