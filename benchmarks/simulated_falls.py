"""The shipped model on kinds of fall and of daily life that no recording here has. All simulated.

The rooms come from seeds that training does not use, but from the same simulator, which flatters.
"""

import itertools
import sys
from pathlib import Path

from fallwatch.capture.signals import FRAME_RATE, Frame
from fallwatch.detect.detector import detect_events
from fallwatch.detect.events import FALL, ON_FLOOR
from fallwatch.models.bundle import load_bundle
from fallwatch.models.identity import SHIPPED_MODEL
from fallwatch_export.corpus import degrade
from fallwatch_export.simulate import daily, falls

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.staged import staged

ROOMS = 40
ACTS = (
    *(falls.topple, falls.sink, falls.leave_chair, falls.slide_off_seat, falls.roll_off_bed),
    *(daily.snatch, daily.crouch, daily.sit, daily.rest),
)


def main() -> None:
    bundle = load_bundle(SHIPPED_MODEL)
    for act in ACTS:
        fell = lay = 0
        for film, rng in itertools.islice(staged([act]), ROOMS):
            noisy = degrade.lit(film.pictures, 1, 1, rng)
            frames = [Frame(tick / FRAME_RATE, picture) for tick, picture in enumerate(noisy)]
            labels = {event.label for event in detect_events(bundle, frames)}
            fell += FALL in labels
            lay += ON_FLOOR in labels and FALL not in labels
        print(f"{act.__name__:16} of {ROOMS}: {fell:2} fall, {lay:2} only on_floor", flush=True)


if __name__ == "__main__":
    main()
