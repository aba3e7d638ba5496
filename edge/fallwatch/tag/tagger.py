"""Scores a whole clip for each label. `tag`, `search` and evaluation all go through this."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fallwatch.models.bundle import Bundle
from fallwatch.models.kernels import Rows
from fallwatch.tag.classifiers import scorer
from fallwatch.tag.describe import Piece, describe
from fallwatch.tag.summaries import Summariser, Totals, Vector


class Tagger:
    """Building one checks every table of the bundle, and raises InputError if one is wrong."""

    def __init__(self, bundle: Bundle) -> None:
        tables = bundle.tables.under("tagging")
        if bundle.manifest.tagging is None:
            tables.refuse("systems", "the model has none")
        self.spec = spec = bundle.manifest.tagging
        self.features = list(dict.fromkeys(system.features for system in spec.systems))
        self._weights = tables.array("weights", np.float32, (len(spec.voices),))
        self._intercept = tables.array("intercept", np.float32, (1,))
        self._summarisers, self._scorers = [], []
        for number, system in enumerate(spec.systems):
            own = tables.under(str(number))
            self._summarisers.append(summariser := Summariser(system, own))
            self._scorers.append(
                [
                    scorer(classifier, own.under(str(index)), summariser.size, len(spec.labels))
                    for index, classifier in enumerate(system.classifiers)
                ]
            )

    def tag(self, path: Path) -> Vector:
        """The fused log odds of each label."""
        return self.fuse(self.opinions(describe(path, self.features)))

    def opinions(self, pieces: Iterable[Piece]) -> Rows:
        """The log odds that each classifier gives each label: (voices, labels)."""
        totals = self.empty()
        for piece in pieces:
            self.add(totals, piece)
        return self.opinions_of(totals)

    def empty(self) -> list[Totals]:
        return [summariser.empty() for summariser in self._summarisers]

    def add(self, totals: list[Totals], piece: Piece) -> None:
        for system, summariser, own in zip(
            self.spec.systems, self._summarisers, totals, strict=True
        ):
            if system.features in piece:
                summariser.add(own, piece[system.features])

    def opinions_of(self, totals: list[Totals]) -> Rows:
        vectors = (each.vector(t) for each, t in zip(self._summarisers, totals, strict=True))
        pairs = zip(vectors, self._scorers, strict=True)
        return np.array([score(vector) for vector, scorers in pairs for score in scorers])

    def fuse(self, opinions: Rows) -> Vector:
        return self._weights @ opinions + self._intercept
