"""What marking three bangs "not a fall" does to their repeats, and to real falls.

Each MODEL is a bundle that hears; one without a `repeats` part gets one trained on its own clips.
Falls are those of `fall-sounds` and Le2i that it was not trained on.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from fallwatch.daemon.learnt import MOST_MARKED
from fallwatch.detect.detector import Detector, detect_events
from fallwatch.detect.events import FALL, Event
from fallwatch.detect.repeats import Repeats
from fallwatch.detect.repeats_spec import RepeatsSpec
from fallwatch.models.bundle import Bundle, load_bundle
from fallwatch.models.tables import Tables, nest
from fallwatch_export.corpus.labels import Clip, read_labels
from fallwatch_export.corpus.recordings import fingerprint
from fallwatch_export.evaluate.metrics import count_falls
from fallwatch_export.train.repeats import train_repeats
from home_bangs import SLOT_SECONDS, SPEEDS, Home, blocks_of, families, samples_of
from sound_data import DATA, set_of

MARKS, PLAYS, DOOR_SLAMS, FALLS_IN_EACH_HOME, TALKERS = 3, 2, 3, 12, 20
LE2I_WITH_SOUND = ("le2i-coffee", "le2i-home", "le2i-lecture")


@dataclass
class Confusion:
    """A home whose bang the model takes for a fall."""

    home: Home
    name: str
    marks: list[bytes]
    repeats: list[np.ndarray]  # other takes than the marked ones


def with_repeats(bundle: Bundle, clips: Sequence[Clip]) -> Bundle:
    if bundle.manifest.repeats:
        return bundle
    known = set(bundle.manifest.training_files)
    spec, files = train_repeats(RepeatsSpec(), [c for c in clips if fingerprint(c) in known], 0)
    tables = Tables(bundle.tables.files | nest("repeats", files))
    return Bundle(replace(bundle.manifest, repeats=spec), tables)


def falls_in(
    bundle: Bundle, slots: Iterable[np.ndarray], marks: Sequence[bytes] = ()
) -> dict[int, Event]:
    """By slot, through the sensor's own detector."""
    detector = Detector(bundle, ["sound"], marked=lambda: marks)
    events = [event for block in blocks_of(slots) for event in detector.feed(block)]
    return {int(e.end // SLOT_SECONDS): e for e in events + detector.finish() if e.label == FALL}


def confusions(bundle: Bundle, clips: list[Clip], rooms: int, seed: int) -> Iterator[Confusion]:
    talk = [clip for clip in clips if clip.group == "librispeech"][:TALKERS]
    tried = [
        (name, takes, speed) for name, takes in families(clips).items() for speed in SPEEDS * rooms
    ]
    first_takes = (
        Home.made([seed, number], talk).play(samples_of(takes[0]), speed)
        for number, (_, takes, speed) in enumerate(tried)
    )
    for number in falls_in(bundle, first_takes):
        name, takes, speed = tried[number]
        home = Home.made([seed, number], talk)
        slots = [home.play(samples_of(take), speed) for take in takes * PLAYS]
        raised = {
            slot % len(takes): e.signature for slot, e in reversed(falls_in(bundle, slots).items())
        }
        marked = sorted(raised)[:MARKS]
        if len(marked) == MARKS:
            others = [take for index, take in enumerate(takes) if index not in marked]
            repeats = [home.play(samples_of(take), speed) for take in others * PLAYS]
            yield Confusion(home, name, [raised[index] for index in marked], repeats)


def found_falls(bundle: Bundle, clips: Sequence[Clip]) -> list[bytes | None]:
    """The signature of each labelled fall that sound alone finds, as recorded."""
    signatures = []
    for clip in clips:
        events = list(detect_events(bundle, blocks_of([0.3 * samples_of(clip)]), ["sound"]))
        falls = [span for span in clip.spans if span.label == FALL]
        found = dict(count_falls(falls, events).found)
        signatures += [found[span].signature if span in found else None for span in falls]
    return signatures


def measure(bundle: Bundle, clips: list[Clip], rooms: int, seed: int) -> Counter:
    known, random = set(bundle.manifest.training_files), np.random.default_rng(seed)
    falls = [
        c
        for c in clips
        if any(span.label == FALL for span in c.spans) and fingerprint(c) not in known
    ]
    sets = {name: [c for c in falls if set_of(c) == name] for name in ("fall-sounds", "falls")}
    recorded = {name: found_falls(bundle, members) for name, members in sets.items()}
    homes, judge, counts = list(confusions(bundle, clips, rooms, seed)), Repeats(bundle), Counter()
    slams = [mark for each in homes if "door" in each.name for mark in each.marks]
    every_mark = [mark for each in homes for mark in each.marks]
    for each in homes:
        counts["homes"] += 1
        counts["before"] += len(falls_in(bundle, each.repeats))
        counts["after"] += len(falls_in(bundle, each.repeats, each.marks))
        played = sets["fall-sounds"] and random.choice(
            sets["fall-sounds"], FALLS_IN_EACH_HOME, False
        )
        there = falls_in(bundle, [each.home.play(samples_of(clip)) for clip in played])
        moved = [there[slot].signature if slot in there else None for slot in range(len(played))]
        for name, signatures in (recorded | {"fall-sounds in the same room": moved}).items():
            if not (found := [signature for signature in signatures if signature is not None]):
                continue
            mistake = found.pop(random.integers(len(found)))
            doors, many = (
                [pool[i] for i in random.permutation(len(pool)) if pool[i] not in each.marks][
                    :count
                ]
                for pool, count in ((slams, DOOR_SLAMS), (every_mark, MOST_MARKED - MARKS - 1))
            )
            counts[name, "falls"] += len(signatures) - 1
            counts[name, "found"] += len(found)
            for case, extra in enumerate(([], [*doors, mistake], [*many, mistake])):
                counts[name, case] += sum(judge.is_repeat(s, each.marks + extra) for s in found)
    return counts


@click.command(help=__doc__)
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=Path)
@click.option("--rooms", default=2, help="Homes tried for each bang and speed.")
def main(models: tuple[Path, ...], rooms: int) -> None:
    clips = read_labels(
        DATA / name / "labels.csv" for name in ("fall-sounds", "household", "office-events")
    )
    clips += [c for c in read_labels([DATA / "falls" / "labels.csv"]) if c.group in LE2I_WITH_SOUND]
    total: Counter = Counter()
    for seed, model in enumerate(models, 1):
        counts = measure(with_repeats(load_bundle(model), clips), clips, rooms, seed)
        incidents = f"{counts['before']} incidents before, {counts['after']} after"
        print(f"{model.name}: {counts['homes']} homes, {incidents}", flush=True)
        total.update(counts)
    print(
        "Recall: no marks; three; with door slams and a real fall; with 30 marks, one a real fall"
    )
    for name in [key[0] for key in total if key[1] == "falls"]:
        found, falls = total[name, "found"], total[name, "falls"]
        shares = [(found - lost) / falls for lost in (0, *(total[name, case] for case in range(3)))]
        print(f"{name}, {falls} trials: {'; '.join(f'{share:.1%}' for share in shares)}")


if __name__ == "__main__":
    main()
