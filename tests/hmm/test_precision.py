"""Fixed point against float64, on trained models and recordings that they have not seen."""

import numpy as np
import pytest
from msgspec.structs import replace

from fallwatch.features.sound import SoundSettings
from fallwatch.features.two_streams import StreamSettings
from fallwatch.models.gmm import Gmms
from fallwatch.models.hmm import MAX_LAG, Decoding, HmmDecoder
from fallwatch_export.corpus.labels import read_labels
from fallwatch_export.recipes.audiovisual import AudiovisualRecipe
from fallwatch_export.recipes.recipe import load_recipe
from fallwatch_export.train.audiovisual import fit, takes_of
from fallwatch_export.train.hmm import HmmRecipe
from support.hmms import best_path, emissions, exported, log_densities

# A state matters if its best path is this close to the best of all, in nats.
BEAM = 30
WIDE = AudiovisualRecipe(
    system="sound",
    features=StreamSettings(SoundSettings(kind="mfcc", coefficients=26, hop_ms=20)),
    hmm=HmmRecipe(mixtures=32, iterations=2),
)


def compare(model, streams):
    """The errors of the densities that matter, and whether the segments are the same."""
    spec, tables = exported(model)
    hmms = list(model.hmms.values())
    _, wanted, trellis = best_path(model, emissions(hmms, streams, {}))
    matters = trellis > trellis.max(1, keepdims=True) - BEAM
    errors = []
    for name, rows in streams.items():
        exact = log_densities([gmm for hmm in hmms for gmm in hmm.densities[name]], rows)
        ties = tables.array(f"{name}.ties", np.int32, (None,))
        errors += abs(Gmms(tables.under(name)).scores(rows) - exact)[:, ties][matters].tolist()
    decoder = HmmDecoder(replace(spec, decoding=Decoding(lag=MAX_LAG)), tables)
    return errors, [s[:3] for s in decoder.push(streams) + decoder.finish()] == wanted


@pytest.mark.parametrize(
    ("name", "every"),
    [
        ("thesis-audiovisual", 10),
        *(
            pytest.param(name, 1, marks=pytest.mark.slow)
            for name in ("thesis-audiovisual", "two-stream", "wide")
        ),
    ],
)
def test_scores_and_events_are_those_of_float64(data, name, every):
    recipe = WIDE if name == "wide" else load_recipe(name).audiovisual
    rooms = ("le2i-coffee", "le2i-home", "le2i-lecture")
    clips = [clip for clip in read_labels([data / "falls/labels.csv"]) if clip.group in rooms]
    takes = takes_of(recipe, clips[::every])
    errors, same = [], []
    for half in (0, 1):
        model, reductions, *_ = fit(recipe, takes[half::2], seed=0)
        for take in takes[1 - half :: 2]:
            streams = take.reduced(reductions).streams
            whole = np.flatnonzero(np.isfinite(np.hstack(list(streams.values()))).all(1))[:MAX_LAG]
            found, alike = compare(model, {sense: rows[whole] for sense, rows in streams.items()})
            errors += found
            same.append(alike)
    close = np.mean(np.array(errors) < 0.1)
    print(
        f"\n{name}: {close:.4%} of {len(errors)} scores within 0.1 nat (99.9% within"
        f" {np.quantile(errors, 0.999):.3f}); the same events in {sum(same)} of {len(same)} clips"
    )
    assert close >= 0.999
    assert np.mean(same) >= 0.99
