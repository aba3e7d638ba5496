"""Whether a model is fit to guard a room."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from fallwatch.config import Config
from fallwatch.daemon.learnt import marked_signatures
from fallwatch.daemon.usual_view import UsualView
from fallwatch.detect import events
from fallwatch.detect.detector import Detector
from fallwatch.errors import InputError
from fallwatch.models.bundle import SHIPPED_MODEL, load_bundle
from fallwatch.senses import Sense

WITHOUT_LABEL = {
    events.ON_FLOOR: "It cannot tell that someone is on the floor, so a long lie goes unnoticed.",
    events.GOT_UP: "It cannot see someone get up, so each fall needs an answer.",
    events.SCREAM: "It cannot hear a scream.",
}
WITHOUT_SENSE = {
    "sound": "It finds no fall by sound, so none in the dark.",
    "video": "It finds no fall by sight.",
}


class Fit(NamedTuple):
    detector: Detector
    limits: list[str]  # what it cannot do
    fall_senses: tuple[Sense, ...]


def fit_detector(model: Path | None, config: Config) -> Fit:
    """The detector of `model` (None: the shipped one).

    Raises InputError if the model is damaged, or cannot raise a fall with the senses enabled.
    """
    folder = model or SHIPPED_MODEL
    bundle = load_bundle(folder)
    falls = set(bundle.manifest.fall_labels)
    parts = [part for part in msgspec.structs.astuple(bundle.manifest) if hasattr(part, "senses")]
    parts = [part for part in parts if set(part.senses) & set(config.senses)]
    fall_senses = {sense for part in parts if falls & set(part.labels) for sense in part.senses}
    fall_senses &= set(config.senses)
    if not fall_senses:
        senses = " and ".join(config.senses)
        raise InputError(f"{folder}: this model cannot raise a fall from {senses}")
    labels = {label for part in parts for label in part.labels}
    limits = [limit for sense, limit in WITHOUT_SENSE.items() if sense not in fall_senses]
    limits += [limit for label, limit in WITHOUT_LABEL.items() if label not in labels]
    view = UsualView(config).load()
    marked = partial(marked_signatures, config)
    detector = Detector(bundle, config.senses, config.zones, config.sensitivity, view, marked)
    return Fit(detector, limits, tuple(sorted(fall_senses)))
