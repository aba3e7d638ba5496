"""The box search beside an exhaustive one on real maps, and locating beside OpenCV's HOG."""

import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from fallwatch.capture.images import read_image
from fallwatch.models.box_search import BoxSearch
from fallwatch.models.bundle import save_bundle
from fallwatch.models.locator import Locator, load_locator
from fallwatch_export.recipes.recipe import load_recipe
from fallwatch_export.train.locating import train_locator
from le2i import DATA
from timing import best_times

CARS = DATA / "cars"
IMAGES = sorted(CARS.glob("test/*.png"))[::9]
TRAINING_PICTURES = 400


def trained(name: str, folder: Path) -> Locator:
    recipe = load_recipe(name)
    recipe = replace(recipe, locating=replace(recipe.locating, pictures=TRAINING_PICTURES))
    save_bundle(folder / name, *train_locator(recipe, [CARS / "train.csv"]))
    return load_locator(folder / name)


def compiled(folder: Path) -> ctypes.CDLL:
    """With the flags of the library."""
    source, library = Path(__file__).with_name("every_box.c"), folder / "every_box.so"
    subprocess.run(["cc", "-O3", "-shared", "-fPIC", source, "-o", library], check=True)
    return ctypes.CDLL(library)


def exhaustive(library: ctypes.CDLL, search: BoxSearch) -> int:
    height, width = search.cells.shape
    scratch = np.zeros((height + 1, width + 1), np.int32), np.zeros(width + 1, np.int32)
    tables = (array.ctypes for array in (search.narrowest, search.widest, *scratch))
    return library.every_box(search.cells.ctypes, width, height, *tables)


def time_search(name: str, locator: Locator, library: ctypes.CDLL) -> None:
    shape, step = locator.spec.shapes["car"], locator.spec.search.sift.step
    searches = [BoxSearch(locator.maps(read_image(path))[0], shape, step) for path in IMAGES]
    totals: dict[str, list[int]] = {}
    methods = {
        "exhaustive": lambda search: exhaustive(library, search),
        "scan": lambda search: best.total if (best := search.scanned()) else 0,
        "branch and bound": lambda search: best.total if (best := search.best()) else 0,
    }
    work = {
        method: lambda m=method: totals.update({m: list(map(methods[m], searches))})
        for method in methods
    }
    times = best_times(work, rounds=2)
    assert totals["exhaustive"] == totals["scan"] == totals["branch and bound"]
    cells, splits = np.mean([s.cells.size for s in searches]), [s.splits for s in searches]
    print(f"\nThe best box in {len(searches)} maps of {name}, {cells:.0f} cells on average")
    for method, seconds in times.items():
        millis, ratio = seconds / len(searches) * 1e3, times["exhaustive"] / seconds
        print(f"  {method:17}{millis:8.3f} ms {ratio:7.1f}x")
    print(f"  median {np.median(splits):.0f} splits; {splits.count(-1)} fell back to the scan")


def time_locating(locator: Locator) -> None:
    greys = [cv2.resize(read_image(path), (320, 240)) for path in IMAGES]
    large = [cv2.resize(grey, (4000, 3000)) for grey in greys]
    work = {
        "fallwatch": lambda: list(map(locator.locate, greys)),
        "at 12 megapixels": lambda: list(map(locator.locate, large)),
    }
    if hasattr(cv2, "HOGDescriptor"):
        # A car's window and OpenCV's own steps. The weights do not change the time.
        hog = cv2.HOGDescriptor((96, 40), (16, 16), (8, 8), (8, 8), 9)
        hog.setSVMDetector(np.full(hog.getDescriptorSize(), -1, np.float32))
        work["OpenCV HOG"] = lambda: list(map(hog.detectMultiScale, greys))
        work["the same, step 4"] = lambda: [
            hog.detectMultiScale(g, winStride=(4, 4)) for g in greys
        ]
    else:
        print("\nOpenCV 5 has no HOG; install opencv-python-headless 4 to compare with it")
    print("\nLocating cars in 320 x 240, descriptors included")
    for name, seconds in best_times(work, rounds=3).items():
        print(f"  {name:17}{seconds / len(greys) * 1e3:8.1f} ms")


if __name__ == "__main__":
    if not IMAGES:
        print(f"\nLocating needs the pictures in {CARS}; set FALLWATCH_DATA")
        sys.exit()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        locators = {name: trained(name, Path(scratch)) for name in ("thesis-cars", "cars")}
        for name, locator in locators.items():
            time_search(name, locator, compiled(Path(scratch)))
    time_locating(locators["cars"])
