"""Scenes for tuning a locator, composed from training crops so that no test picture is looked at.

python benchmarks/composed_cars.py FOLDER
fallwatch evaluate FOLDER/boxes.csv --recipe cars --test scenes
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from fallwatch.capture.images import read_image
from fallwatch.models.locator import zoomed
from fallwatch_export.corpus.boxes import read_boxes
from le2i import DATA

SCENES, HELD_OUT = 80, 120  # every other scene has two cars
HIDDEN_SHARE = 0.3  # of cars, which get a post in front of them

random = np.random.default_rng(0)


def paste(scene: np.ndarray, piece: np.ndarray, left: int, top: int) -> None:
    """With a soft edge."""
    inside = cv2.distanceTransform(np.pad(np.ones_like(piece), 1), cv2.DIST_C, 3)[1:-1, 1:-1]
    under = scene[top : top + piece.shape[0], left : left + piece.shape[1]]
    under += (inside / 4).clip(0, 1) * (piece - under)


def backdrop(clutter: list[np.ndarray], width: int, height: int) -> np.ndarray:
    scene, top = np.full((height + 100, width + 300), 128.0), 0
    while top < height + 5:
        zoom, left = random.uniform(1, 2), random.integers(50)
        while left < width + 55:
            paste(scene, piece := zoomed(random.choice(clutter), zoom), left, top)
            left += piece.shape[1] - 6
        top += piece.shape[0] - 6
    return scene[5 : 5 + height, 55 : 55 + width]


def compose(cars: list[np.ndarray], clutter: list[np.ndarray]) -> tuple[np.ndarray, list[str]]:
    zoom = np.exp(random.uniform(*np.log([0.9, 2.1 if len(cars) == 1 else 1.6])))
    high, wide = zoomed(cars[0], zoom).shape
    width, height = wide * len(cars) + random.integers(60, 130), high + random.integers(70, 120)
    scene, boxes = backdrop(clutter, width, height), []
    left, top = random.integers(50), random.integers(10, height - high - 5)
    for car in cars:
        paste(scene, zoomed(car, zoom), left, top)
        boxes.append(f"{left},{top},{left + wide},{top + high}")
        if random.random() < HIDDEN_SHARE:
            post = zoomed(random.choice(clutter), zoom)[:, : int(wide * random.uniform(0.08, 0.2))]
            paste(scene, post, left + random.integers(wide - post.shape[1]), top)
        left = min(left + int(wide * random.uniform(0.92, 1.3)), width - wide)
        top = np.clip(top + random.integers(-8, 9), 0, height - high)
    return scene.round().astype(np.uint8), boxes


def main(folder: Path) -> None:
    pictures = read_boxes([DATA / "cars" / "train.csv"])
    cars, clutter = (
        [p.clip.path for p in pictures if bool(p.objects) == is_car] for is_car in (1, 0)
    )
    rows = ["file,left,top,right,bottom,label,group"]
    rows += [f"{path.resolve()},0,0,100,40,car,crops" for path in cars[HELD_OUT:]]
    rows += [f"{path.resolve()},,,,,,crops" for path in clutter[HELD_OUT:]]
    cars, clutter = (list(map(read_image, paths[:HELD_OUT])) for paths in (cars, clutter))
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(SCENES):
        scene, boxes = compose([cars.pop() for _ in range(1 + number % 2)], clutter)
        cv2.imwrite(folder / f"{number}.png", scene)
        rows += [f"{number}.png,{box},car,scenes" for box in boxes]
    (folder / "boxes.csv").write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
