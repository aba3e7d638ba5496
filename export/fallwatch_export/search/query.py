"""What is searched for. A query is checked before any long work on the folder."""

import difflib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fallwatch.errors import InputError
from fallwatch.senses import Sense
from fallwatch.tag.chances import log_chances
from fallwatch_export.cache_folder import cache_folder
from fallwatch_export.corpus.spreadsheet import normal_name
from fallwatch_export.search.views import ModelView, PlainView, View

LABELS_SUGGESTED = 10


class Query(NamedTuple):
    view: View
    scores: Callable[[np.ndarray], np.ndarray]  # from 0 to 1, for the view's vectors
    label: str | None = None


def by_label(name: str, model: Path) -> Query:
    view, label = ModelView.of(model), normal_name(name)
    if label not in view.labels:
        nearest = difflib.get_close_matches(label, view.labels, LABELS_SUGGESTED, cutoff=0)
        raise InputError(f"{model}: has no label {name!r}; the nearest are {', '.join(nearest)}")
    column = view.labels.index(label)
    return Query(view, lambda odds: np.exp(log_chances(odds, view.exclusive)[:, column]), label)


def by_example(example: Path, model: Path | None, only: Sense | None) -> Query:
    """With no model, it goes by sound if the example has any."""
    from fallwatch.capture.files import probe

    view: View = ModelView.of(model) if model else PlainView(only or probe(example).senses[0])
    vector = view.reader()(example)
    return Query(view, lambda vectors: view.likeness(vectors, vector))


def best(names: list[bytes], scores: np.ndarray, count: int) -> list[tuple[bytes, float]]:
    """Equals are in order of name, so that the order of indexing does not show."""
    least = np.sort(scores)[-count:].min(initial=np.inf)
    chosen = [(names[place], float(scores[place])) for place in np.flatnonzero(scores >= least)]
    return sorted(chosen, key=lambda pair: (-pair[1], pair[0]))[:count]


def default_index(folder: Path) -> Path:
    name = hashlib.sha256(os.fsencode(os.path.realpath(folder))).hexdigest()[:32]
    return cache_folder("search") / f"{name}.sqlite"
