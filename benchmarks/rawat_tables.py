"""Tables 1 to 6 and Figure 1 of Rawat et al. on `esc50`, leaving out each official fold."""

from pathlib import Path

import click
from msgspec.structs import replace

from clip_tables import clips_of, figures, show
from fallwatch.tag.spec import Mfcc, Pooled, Projection, Supervector, Svm, System, Words
from fallwatch_export.corpus.clip_rows import clip_rows
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.corpus.splits import select
from fallwatch_export.evaluate.folds import trained_folds
from fallwatch_export.evaluate.tag_report import tag_report
from fallwatch_export.evaluate.tag_result import Figures, tag_result
from fallwatch_export.evaluate.tagged import TagRun, run_taggers
from fallwatch_export.recipes.recipe import Recipe, load_recipe
from fallwatch_export.recipes.tagging import TaggingRecipe
from fallwatch_export.spread import workers

STANDARD = Projection(standardise=True)
LSPF = Projection(standardise=True, select=5500 / 6700, components=300, whiten=True)
SOFT, LSPF_SOFT = 10, 30
SEARCHED = 0.1  # `bench_codebook.py --accuracy` measures what this short cut costs
SIZES = (100, 300, 1000, 4096, 16000)
WINDOWS = (4.0, 2.0, 1.0, 0.5)
BASELINE = "MFCC-4096"
FUSED = (
    BASELINE,
    "GSV-SVM",
    "MFCC-16000-Compressed",
    "MFCC-Stack5-8000",
    "LSPF-8000-2sw",
    "LSPF-8000-0.5sw",
)
TABLES = {
    "Table 1": [f"LSPF-8000-{seconds:g}sw" for seconds in WINDOWS],
    "Table 2": ["MFCC-16000-Hard", "MFCC-26000-Random-Hard"],
    "Table 3": ["MFCC-4096-Hard", BASELINE, "MFCC-16000-Hard", "MFCC-16000"],
    "Table 4": ["MFCC-16000-Hard", "LDA-600"],
    "Table 5": ["MFCC-16000", "MFCC-16000-Compressed"],
    "Figure 1": [f"MFCC-{size}" for size in SIZES],
}
NOT_DEVELOPED_ON = ("fold4", "fold5")


def bag(name: str, words: Words, features=None, projection=STANDARD, searched=SEARCHED) -> System:
    return System(
        name=name,
        features=features or Mfcc(),
        projection=projection,
        summary=replace(words, searched=searched),
        classifiers=(Svm("chi2"),),
    )


SYSTEMS = (
    *(bag(f"MFCC-{size}", Words(size, nearest=SOFT)) for size in SIZES),
    *(bag(f"MFCC-{size}-Hard", Words(size)) for size in (4096, 16000)),
    bag("MFCC-26000-Random-Hard", Words(26000, "random")),
    bag("LDA-600", Words(16000, topics=600)),
    bag("MFCC-16000-Compressed", Words(16000, nearest=SOFT, merge_to=4096)),
    bag("MFCC-Stack5-8000", Words(8000, nearest=SOFT), Mfcc(5)),
    *(bag(f"LSPF-8000-{s:g}sw", Words(8000, nearest=LSPF_SOFT), Pooled(s), LSPF) for s in WINDOWS),
    System(name="GSV-SVM", features=Mfcc(), projection=STANDARD, summary=Supervector(64, 16)),
)


def run(recipe: Recipe, clips: list[Clip], test: tuple[str, ...] = ()) -> TagRun:
    return run_taggers(trained_folds(recipe, clips, select(clips, test), None))


def recipe_of(*systems: System) -> Recipe:
    return Recipe(tagging=TaggingRecipe(systems=systems))


def compare(title: str, rows: dict[str, Figures], fusion: str) -> None:
    show(title, rows)
    cut, (low, high) = 1 - rows[fusion].pmiss / rows[BASELINE].pmiss, rows[fusion].accuracy_interval
    print(f"{fusion} cuts PMiss by {cut:.1%}; its accuracy is {low:.1%} to {high:.1%}", flush=True)


@click.command(help=__doc__)
@click.option("--test", multiple=True, help="Test the paper's systems on only these folds.")
@click.option("--jobs", type=int)
@click.option("--report", type=Path, help="A page with the DET curves of the paper's systems.")
def main(test: tuple[str, ...], jobs: int | None, report: Path | None) -> None:
    clips, codebook = clips_of("esc50"), load_recipe("codebook")
    with workers(jobs):
        # Decodes each clip once for all three recipes.
        clip_rows(clips, list({system.features for system in SYSTEMS + codebook.tagging.systems}))
        ours = run(codebook, clips)
        baseline = run(recipe_of(*(s for s in SYSTEMS if s.name == BASELINE)), clips)
        for title, groups in {"All folds": (), "Folds 4 and 5": NOT_DEVELOPED_ON}.items():
            rows = {BASELINE: figures(baseline, groups=groups)}
            rows |= {voice: figures(ours, [voice], groups) for voice in ours.voices}
            compare(title, rows | {"codebook": figures(ours, groups=groups)}, "codebook")
        paper = run(recipe_of(*SYSTEMS), clips, test)
    for title, voices in TABLES.items():
        show(title, {voice: figures(paper, [voice]) for voice in voices})
    rows = {voice: figures(paper, [voice]) for voice in FUSED}
    compare("Table 6", rows | {"FUSION-ALL": figures(paper, FUSED)}, "FUSION-ALL")
    if report:
        report.write_text(tag_report(tag_result(paper, None, "Rawat et al.", 0), paper))


if __name__ == "__main__":
    main()
