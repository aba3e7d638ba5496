"""Whether `on_floor` holds through a simulated ten-minute tail, and `got_up` is found. Video alone.

python benchmarks/after_the_fall.py FOLDS [EVERY]

Only every EVERYth clip has the whole tail; the rest have 20 seconds of it.
"""

import sys
from collections import defaultdict
from pathlib import Path

from fallwatch.capture.files import read_media
from fallwatch.capture.tail import with_tail
from fallwatch.detect.detector import Detector
from fallwatch.detect.events import FALL, GOT_UP, ON_FLOOR, Posture
from fallwatch_export.corpus.labels import Clip
from left_out import labelled, strangers

# Model-labelled from each clip's pictures. Every other fall ends with the person down and in view.
GET_UP = {
    *("home-008", "home-009", "home-010", "home-011", "adl-35"),
    *(f"mat-room-{number}" for number in range(190, 221)),
}


def main(folds: Path, every: int) -> None:
    results: dict[str, dict[str, bool]] = defaultdict(dict)
    for number, (clip, bundle) in enumerate(strangers(folds, labelled("falls")).items()):
        ending, name = _ending(clip), clip.path.stem
        if ending is None:
            continue
        tail = 600 if ending == "down" and number % every == 0 else 20
        detector = Detector(bundle, ["video"])
        items = with_tail(read_media(clip.path, ["video"]), tail)
        labels = {event.label for item in items for event in detector.feed(item)}
        if ending == "down":
            still_down = detector.status.posture is Posture.ON_FLOOR
            results[f"ends down: on_floor holds for {tail} s"][name] = still_down
            results["ends down: no got_up"][name] = GOT_UP not in labels
        elif ending == "up":
            results["gets up: got_up found"][name] = GOT_UP in labels
        else:
            results["ends standing, seated or empty: no on_floor"][name] = ON_FLOOR not in labels
        if clip.group == "le2i-mat-room":
            results["lies down on purpose: on_floor seen"][name] = ON_FLOOR in labels
    for claim, clips in sorted(results.items()):
        failed = [name for name, held in clips.items() if not held]
        print(f"{claim}: {len(clips) - len(failed)} of {len(clips)}; not in", *failed or ["none"])


def _ending(clip: Clip) -> str | None:
    """None for the clips that end lying or kneeling on purpose."""
    label = clip.spans[0].label
    if clip.path.stem in GET_UP:
        return "up"
    return "down" if label == FALL else None if label in ("lie", "lie_down") else "clear"


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1)
