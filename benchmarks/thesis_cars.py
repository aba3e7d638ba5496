"""Figure 3.6 of Zhuang 2011: equal error rates on the UIUC multi-scale cars.

Usage: python benchmarks/thesis_cars.py [RECIPE]

Each model is scored as it is, and with its window taken away.
"""

import math
import sys
import tempfile
from pathlib import Path

from msgspec.structs import replace

from fallwatch.models.bundle import load_bundle, save_bundle
from fallwatch.models.locator import Locator
from fallwatch_export.corpus.boxes import read_boxes, with_pixels
from fallwatch_export.evaluate.locating import figures_of
from fallwatch_export.recipes.recipe import load_recipe
from fallwatch_export.train.locating import train_locator
from le2i import DATA

SYSTEMS = {
    "Histogram": {"words": "histogram", "mixtures": 1000, "normalised": 0},
    **{
        f"G-{mixtures}{'N' * bool(damped)}": {"mixtures": mixtures, "normalised": damped}
        for mixtures in (32, 64, 128)
        for damped in (0, 100)
    },
}


def main(name: str = "cars") -> None:
    recipe, test = load_recipe(name), list(with_pixels(read_boxes([DATA / "cars" / "test.csv"])))
    print("| System | Search alone | With the window |\n|---|---|---|")
    for system, changes in SYSTEMS.items():
        changed = replace(recipe, locating=replace(recipe.locating, **changes))
        with tempfile.TemporaryDirectory() as scratch:
            save_bundle(Path(scratch) / "m", *train_locator(changed, [DATA / "cars" / "train.csv"]))
            bundle = load_bundle(Path(scratch) / "m", "locate")
        whole, cells = bundle.manifest.locating, []
        alone = replace(
            whole, window=None, search=replace(whole.search, searches=whole.search.boxes)
        )
        for spec in (alone, whole) if whole.window else (alone,):
            locator = Locator(spec, bundle.tables.under("locating"))
            outcomes = [(each.objects, locator.locate(grey, -math.inf)) for each, grey in test]
            cells.append(f"{figures_of(outcomes, 0).equal_error_rate:.1%}")
        print(f"| {system} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
