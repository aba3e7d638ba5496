"""Table 3.1 and Figure 3.3 of the thesis on `actions`, leaving out each group of films."""

from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from clip_tables import clips_of, figures, show
from fallwatch.models.bundle import load_bundle
from fallwatch.tag.describe import describe
from fallwatch.tag.spec import Neighbour, Words
from fallwatch.tag.tagger import Tagger
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.evaluate.folds import trained_folds
from fallwatch_export.evaluate.tag_report import tag_report
from fallwatch_export.evaluate.tag_result import tag_result
from fallwatch_export.evaluate.tagged import Tagged, TagRun
from fallwatch_export.evaluate.vector_picture import vector_picture
from fallwatch_export.recipes.recipe import Recipe, load_recipe
from fallwatch_export.spread import workers

TENTHS = range(2, 11)
ROWS = {
    "Hist+SVM": [" keywords"],
    "Kernel+NN": [": nearest neighbour"],
    "Kernel+SVM": [": linear SVM"],
    "Kernel+WCCN": [": WCCN, nearest centroid"],
    "WCCN&SVM": [": linear SVM", ": WCCN, nearest centroid"],
    # With both descriptors, this is the recipe `actions`.
    "and Hist+SVM": [": linear SVM", ": WCCN, nearest centroid", " keywords"],
}
DESCRIPTORS = {"SIFT": ["SIFT"], "motion": ["motion"], "both": ["SIFT", "motion"]}
NOT_DEVELOPED_ON = ("fold3",)


def with_neighbours(recipe: Recipe) -> Recipe:
    systems = [
        s if isinstance(s.summary, Words) else replace(s, classifiers=(*s.classifiers, Neighbour()))
        for s in recipe.tagging.systems
    ]
    return replace(recipe, tagging=replace(recipe.tagging, systems=tuple(systems)))


def voices(row: str, descriptors: str) -> list[str]:
    return [name + ending for name in DESCRIPTORS[descriptors] for ending in ROWS[row]]


def sampled(tagger: Tagger, clip: Clip, random: np.random.Generator) -> dict[int, Tagged]:
    """By the tenths of its frames that a test clip keeps. Each sample holds the smaller ones."""
    pieces = list(describe(clip.path, tagger.features))
    order, totals, taken, results = random.permutation(len(pieces)), tagger.empty(), 0, {}
    for tenths in TENTHS:
        count = max(round(len(pieces) * tenths / 10), 1)
        for index in order[taken:count]:
            tagger.add(totals, pieces[index])
        opinions, taken = tagger.opinions_of(totals), count
        results[tenths] = Tagged(clip, tagger.spec.labels, True, opinions, tagger.fuse(opinions))
    return results


@click.command(help=__doc__)
@click.option("--jobs", type=int)
@click.option("--report", type=Path, help="A page with each class, and the picture of 3.3.4.")
def main(jobs: int | None, report: Path | None) -> None:
    clips, random = clips_of("actions"), np.random.default_rng(0)
    recipe, runs = with_neighbours(load_recipe("actions")), defaultdict(TagRun)
    with workers(jobs):
        for model, tested in trained_folds(recipe, clips, clips, None):
            tagger = Tagger(load_bundle(model, "tag"))
            for clip in tested:
                for tenths, tagged in sampled(tagger, clip, random).items():
                    runs[tenths].tagged.append(tagged)
                    runs[tenths].voices = tagger.spec.voices
            if report and not runs[10].picture:
                runs[10].picture = vector_picture(model, tested)
    for title, groups in {"Table 3.1": (), "Fold 3 alone": NOT_DEVELOPED_ON}.items():
        for name in DESCRIPTORS:
            rows = {row: figures(runs[10], voices(row, name), groups) for row in ROWS}
            show(f"{title}, {name}", rows)
            print(f"gain {rows['WCCN&SVM'].mean_ap / rows['Hist+SVM'].mean_ap - 1:+.0%}")
    print("\nFigure 3.3, mean AP with both descriptors, by the share of frames")
    print(" " * 12, *(f"{10 * tenths:4}%" for tenths in TENTHS))
    for row in ROWS:
        curve = (figures(runs[tenths], voices(row, "both")).mean_ap for tenths in TENTHS)
        print(f"{row:<12}", *(f"{100 * each:5.1f}" for each in curve))
    if report:
        report.write_text(tag_report(tag_result(runs[10], None, "thesis 3.5", 0), runs[10]))


if __name__ == "__main__":
    main()
