"""What a bundle says about itself, in manifest.json."""

from typing import Annotated, Any, Literal

import msgspec

from fallwatch.detect.audiovisual import AudiovisualSpec
from fallwatch.detect.hearing import HearingSpec
from fallwatch.detect.repeats_spec import RepeatsSpec
from fallwatch.detect.watching import WatchingSpec
from fallwatch.errors import InputError
from fallwatch.models.locating_spec import LocatingSpec
from fallwatch.senses import Sense
from fallwatch.tag.spec import TaggingSpec

# Raise this when an older release would misread a bundle; keep reading the older formats.
FORMAT_VERSION = 1

# Each task is named for the command that runs it.
Task = Literal["detect", "tag", "locate"]
PURPOSES: dict[Task, str] = {
    "detect": "finds events in time",
    "tag": "tags whole clips",
    "locate": "locates objects in pictures",
}
TASK_OF_PART: dict[str, Task] = {
    "hearing": "detect",
    "audiovisual": "detect",
    "watching": "detect",
    "repeats": "detect",
    "tagging": "tag",
    "locating": "locate",
}
# No folders and no leading dot, so that a name cannot lead out of the bundle.
FileName = Annotated[str, msgspec.Meta(pattern=r"\A\w[\w.+-]{0,199}\.(npy|onnx|tflite)\Z")]


class Manifest(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format_version: int = FORMAT_VERSION
    task: Task = "detect"
    labels: tuple[str, ...]
    fall_labels: tuple[str, ...]
    streams: tuple[Sense, ...]

    # The parts of the model, each with its feature settings and thresholds.
    hearing: HearingSpec | None = None
    audiovisual: AudiovisualSpec | None = None
    watching: WatchingSpec | None = None
    repeats: RepeatsSpec | None = None
    tagging: TaggingSpec | None = None
    locating: LocatingSpec | None = None

    synonyms: dict[str, str] = {}  # the label that each word of the label files was learnt as
    recipe: dict[str, Any] = {}
    checksums: dict[FileName, str] = {}  # SHA-256 of each file; save_bundle fills it in
    training_files: tuple[str, ...] = ()  # the start of each recording's SHA-256

    def __post_init__(self) -> None:
        for name, task in TASK_OF_PART.items():
            if getattr(self, name) is not None and task != self.task:
                raise ValueError(f"a model for `{self.task}` cannot have the part {name!r}")
        for label in self.fall_labels:
            if label not in self.labels:
                raise ValueError(f"fall label {label!r} is not one of the labels")

    def senses(self, only: Sense | None = None) -> tuple[Sense, ...]:
        """The senses to read for this model, or just `only`."""
        if only and only not in self.streams:
            raise InputError(f"--only {only}: the model does not use {only}")
        return (only,) if only else self.streams
