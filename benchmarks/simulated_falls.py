"""The shipped model on kinds of fall and of daily life that no recording here has. All simulated.

python benchmarks/simulated_falls.py [MODEL]

The rooms come from seeds that training does not use, but from the same simulator, which flatters.
"""

import itertools
import sys
from collections import Counter
from pathlib import Path

from fallwatch.capture.signals import FRAME_RATE
from fallwatch.detect.detector import Detector
from fallwatch.detect.events import FALL, GOT_UP, ON_FLOOR, Posture
from fallwatch.features.tracks import LOOK_TICKS
from fallwatch.models.bundle import Bundle, load_bundle
from fallwatch.models.identity import SHIPPED_MODEL
from fallwatch_export.simulate import daily, falls, seats
from untaught_acts import UNTAUGHT

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.staged import frames, long_lie, long_rest, long_sit, staged

ROOMS = 40
SLOW_CAMERA_TICKS = 5
SLOW_CAMERA_ACTS = (falls.topple, daily.crouch, seats.sit, seats.rest)
ACTS = (
    *(falls.topple, falls.trip, falls.sink),
    *(falls.leave_chair, falls.slide_off_seat, falls.roll_off_bed),
    *(daily.snatch, daily.crouch, seats.sit, seats.rest),
    *(long_sit, long_rest, long_lie),
    *UNTAUGHT,
)


def outcomes(bundle: Bundle, act, stride: int) -> Counter[str]:
    counts: Counter[str] = Counter()
    for film, rng in itertools.islice(staged([act], stride=stride), ROOMS):
        detector = Detector(bundle, ["video"])
        shown = frames(film.pictures, rng, film.stride)
        labels = {event.label for frame in shown for event in detector.feed(frame)}
        counts["fall"] += FALL in labels
        counts["only on_floor"] += ON_FLOOR in labels and FALL not in labels
        counts["got_up"] += GOT_UP in labels
        counts["on the floor at the end"] += detector.status.posture is Posture.ON_FLOOR
    return counts


if __name__ == "__main__":
    model = load_bundle(sys.argv[1] if sys.argv[1:] else SHIPPED_MODEL)
    for stride, acts in ((LOOK_TICKS, ACTS), (SLOW_CAMERA_TICKS, SLOW_CAMERA_ACTS)):
        print(f"{FRAME_RATE / stride:g} pictures a second")
        for act in acts:
            counts = outcomes(model, act, stride)
            counted = ", ".join(f"{count:2} {name}" for name, count in counts.items())
            print(f"{act.__name__:16} of {ROOMS}: {counted}", flush=True)
