"""Would the locator find a person who no longer moves better than the sensor's tracker does?

Usage: python benchmarks/still_person.py

Each Le2i room with boxes is left out of the locator's training in turn. Both get one guess, which
is right if its centre lies in the person's box. The locator sees 320 x 240, the tracker 160 x 120.
"""

from collections import Counter
from itertools import groupby

import numpy as np

from fallwatch.capture.files import read_media
from fallwatch.capture.signals import FRAME_RATE
from fallwatch.features.tracks import Tracker
from fallwatch.models.locator import load_locator
from fallwatch_export.corpus.boxes import Picture, read_boxes, with_pixels
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.evaluate.folds import trained_folds
from fallwatch_export.recipes.recipe import load_recipe
from fallwatch_export.train.locating import train_on_pictures
from le2i import DATA

# Still is a box that overlaps each of the last five, a second's worth, by this much.
STILL_OVERLAP, STILL_BOXES = 0.8, 5
EVERY = 3


def still(pictures: list[Picture]) -> list[Picture]:
    boxes = [picture.objects[0][1] for picture in pictures]
    return [
        pictures[i]
        for i in range(STILL_BOXES, len(pictures), EVERY)
        if all(boxes[i].overlap(box) > STILL_OVERLAP for box in boxes[i - STILL_BOXES : i])
    ]


def tracked(clip: Clip) -> dict[int, np.ndarray]:
    """By tick, where the track that moved last is, as shares of the picture."""
    tracker, places = None, {}
    for frame in read_media(clip.path, ["video"]):
        tracker = tracker or Tracker(frame.picture.shape)
        tracker.push(tick := round(frame.time * FRAME_RATE), frame.picture)
        if tracker.tracks:
            track = max(tracker.tracks, key=lambda each: (each.moved_at, each.size))
            places[tick] = np.divide((track.x, track.y), frame.picture.shape[::-1])
    return places


def main() -> None:
    pictures = read_boxes([DATA / "falls" / "boxes.csv"])
    by_clip = {clip: list(each) for clip, each in groupby(pictures, lambda p: p.clip)}

    def train(recipe, clips):
        return train_on_pictures(recipe, [picture for clip in clips for picture in by_clip[clip]])

    clips = list(by_clip)
    for model, left_out in trained_folds(load_recipe("person"), clips, clips, None, train):
        locator, counts = load_locator(model), Counter()
        for clip in left_out:
            chosen = still(by_clip[clip])
            places = tracked(clip) if chosen else {}
            for picture, grey in with_pixels(chosen):
                box, found = picture.objects[0][1], locator.locate(grey)
                place = places.get(round(picture.time * FRAME_RATE), np.full(2, -1))
                by_tracker = box.holds(place[None] * grey.shape[::-1])[0]
                by_locator = bool(found) and box.holds(np.array([found[0].box.centre]))[0]
                counts["still frames"] += 1
                counts["tracker right"] += by_tracker
                counts["locator right"] += by_locator
                counts["only the locator right"] += by_locator and not by_tracker
                counts["locator sure of a wrong place"] += bool(found) and not by_locator
        print(f"{left_out[0].group}:", ", ".join(f"{n} {what}" for what, n in counts.items()))


if __name__ == "__main__":
    main()
