"""The experiments of thesis chapter 2, on scenes mixed from sounds that each fold left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import click
import numpy as np
from msgspec.structs import replace

from fallwatch.detect.events import BACKGROUND, FALL
from fallwatch.detect.hearing import HearingSpec
from fallwatch.detect.sound_segments import STREAM
from fallwatch.models.hmm import HmmClassifier
from fallwatch.models.supervector import Supervectors
from fallwatch.models.svm import Svm
from fallwatch.models.tables import Files, Tables
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.scenes import SceneRecipe, mix_scenes
from fallwatch_export.corpus.sound_examples import examples_of
from fallwatch_export.corpus.sounds import Labelling, Recording, read_recordings
from fallwatch_export.evaluate.metrics import Tally
from fallwatch_export.recipes.hearing import HearingRecipe
from fallwatch_export.recipes.recipe import load_recipe
from fallwatch_export.train.hearing import train_on_recordings
from sound_data import FOLDS, aed_acc, folds_of, set_of, tallies

TEST_SEED = 1000
Trained = tuple[HearingSpec, Files]
folds_option = click.option("--folds", type=click.IntRange(1, FOLDS), default=FOLDS)


@click.group(help=__doc__)
def main() -> None:
    pass


def splits(
    folds: dict[Clip, int], labelling: Labelling, count: int
) -> Iterator[tuple[list[Recording], list[Recording]]]:
    recordings = read_recordings(list(folds), labelling)
    for fold in range(count):
        yield (
            [recording for clip, recording in recordings.items() if folds[clip] != fold],
            [recording for clip, recording in recordings.items() if folds[clip] == fold],
        )


def seminar(snr: float, hours: float) -> SceneRecipe:
    """Events at `snr` over talk and room tone; as in CLEAR, speech is not an event."""
    return SceneRecipe(
        hours=hours,
        seconds=60,
        pause_seconds=(1, 4),
        snr_db=(snr, snr),
        beds=("speech",),
        bed_share=1,
        bed_db=(10, 10),
        weights={"speech": 0},
    )


def seminar_splits(count: int) -> Iterator[tuple[list[Recording], list[Recording]]]:
    folds = folds_of(["office-events", "household"])
    wanted = [c for c in folds if set_of(c) == "office-events" or "librispeech" in c.path.parts]
    return splits({c: folds[c] for c in wanted}, Labelling({BACKGROUND: ("speech",)}), count)


def hearing_recipe(name: str, scenes: SceneRecipe) -> HearingRecipe:
    return replace(load_recipe(name).hearing, scenes=scenes)


def spread(values: Sequence[float]) -> str:
    each = " ".join(f"{value:.1f}" for value in values)
    return f"{np.mean(values):5.1f} ± {np.std(values, ddof=len(values) > 1):.1f}  ({each})"


@main.command()
@click.option("--snr", default=0.0, help="Events over the background, in dB.")
@click.option("--hours", default=0.4, help="Of training scenes; the test has half as many.")
@click.option("--hmm-only", is_flag=True, help="For choosing the SNR.")
@folds_option
def table(snr: float, hours: float, hmm_only: bool, folds: int) -> None:
    """Table 2.1: AED-ACC of HMM, Tandem, HMM+S and Tandem+S."""
    recipes = {"HMM": "aed-hmm-supervector", "Tandem": "aed-tandem-supervector"}
    results: dict[str, list[dict[str, Tally]]] = defaultdict(list)
    for train, test in seminar_splits(folds):
        scenes = list(mix_scenes(test, seminar(snr, hours / 2), TEST_SEED))
        for system, name in ({"HMM": "aed-hmm"} if hmm_only else recipes).items():
            spec, files = train_on_recordings(hearing_recipe(name, seminar(snr, hours)), train, 0)
            # Rescoring is trained last, so the model without it is the first pass's own recipe.
            results[system].append(tallies(replace(spec, rescoring=None), files, scenes))
            if spec.rescoring:
                results[f"{system}+S"].append(tallies(spec, files, scenes))
                print(f"{system}+S may replace: {', '.join(spec.rescoring.substitutable)}")
        print(
            {name: round(aed_acc(list(r[-1].values())), 1) for name, r in results.items()},
            flush=True,
        )
    labels = list(results["HMM"][0])
    print(f"{'':9}", *(f"{label[:6]:>6}" for label in labels), " AED-ACC (each fold)")
    for system, counts in results.items():
        classes = (f"{aed_acc([fold[label] for fold in counts]):6.1f}" for label in labels)
        print(f"{system:9}", *classes, spread([aed_acc(list(fold.values())) for fold in counts]))


def classify(trained: Trained, scenes: Sequence[Recording]) -> dict[str, Counter]:
    """For each method, how often each true label was given each label, boundaries being known."""
    spec, tables = trained[0], Tables(trained[1])
    gmms = HmmClassifier(spec.hmm, tables.under("hmm"))
    supervectors = Supervectors(tables.under("supervector"))
    svm = Svm(spec.rescoring.labels, tables.under("svm"), supervectors.size)
    confusions: dict[str, Counter] = defaultdict(Counter)
    for example in examples_of(scenes, spec.sound):
        for start, end, label in example.segments(spec.rescoring.labels):
            rows = example.rows[start:end]
            scores = gmms.scores({STREAM: rows})
            confusions["GMM"][label, max(scores, key=scores.get)] += 1
            confusions["supervector"][label, svm.classify(supervectors.of(rows))] += 1
    return confusions


@main.command()
@click.option("--hours", default=0.4, help="Of training scenes; the test has half as many.")
@folds_option
def falls(hours: float, folds: int) -> None:
    """Section 2.6: GMMs against supervectors, at classifying and at detecting falls."""
    weights = {FALL: 1, "daily": 0.5, "footstep": 5, "knock": 5}
    home = SceneRecipe(hours=hours, seconds=60, snr_db=(10, 30), weights=weights, room_share=1)
    recipe = hearing_recipe("fall-supervector", home)
    data = folds_of(["fall-sounds", "household", "office-events"])
    results: dict[tuple[str, str], list[float]] = defaultdict(list)
    for train, test in splits(data, recipe.labels, folds):
        scenes = list(mix_scenes(test, replace(home, hours=hours / 2), TEST_SEED))
        spec, files = train_on_recordings(recipe, train, 0)
        for method, pairs in classify((spec, files), scenes).items():
            right = sum(count for (true, given), count in pairs.items() if true == given)
            named = sum(count * pair.count(FALL) for pair, count in pairs.items())
            results["classification accuracy", method].append(100 * right / pairs.total())
            results["classification, F of falls", method].append(200 * pairs[FALL, FALL] / named)
        for method, each in (("GMM", replace(spec, rescoring=None)), ("supervector", spec)):
            found = tallies(each, files, scenes)[FALL]
            results["detection, AED-ACC of falls", method].append(aed_acc([found]))
    for (measure, method), values in sorted(results.items()):
        print(f"{measure:28} {method:12}", spread(values))


if __name__ == "__main__":
    main()
