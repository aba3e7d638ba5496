"""Falls by sound alone: `home-hearing` on continuous streams of the clips that each fold left out.

Trains a bundle for each fold under FOLDER, unless it is already there.
"""

import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np

from fallwatch.capture.signals import SAMPLE_RATE, Block
from fallwatch.detect.detector import detect_events
from fallwatch.detect.events import FALL, POSSIBLE_FALL
from fallwatch.models.bundle import Bundle, load_bundle, save_bundle
from fallwatch_export.corpus import sounds
from fallwatch_export.corpus.acoustics import room_tone
from fallwatch_export.corpus.labels import Clip, Span
from fallwatch_export.evaluate.metrics import count_falls
from fallwatch_export.recipes.recipe import Recipe, load_recipe
from fallwatch_export.train.bundle import train_bundle
from sound_data import FOLDS, SOUND_SETS, folds_of, set_of

# ESC-50's human and domestic classes, and those of the rest that may be heard inside a home.
INDOOR = """breathing brushing_teeth can_opening cat clapping clock_alarm clock_tick coughing
crackling_fire crying_baby dog door_wood_creaks door_wood_knock drinking_sipping footsteps
glass_breaking keyboard_typing laughing mouse_click pouring_water sneezing snoring toilet_flush
vacuum_cleaner washing_machine water_drops""".split()  # noqa: SIM905
TONE_LEVEL = 3e-4
PAUSE_SECONDS = 0.5
FADE_SAMPLES = 160


def fold_bundle(folder: Path, recipe: Recipe, fold: int, folds: dict[Clip, int]) -> Bundle:
    place = folder / f"fold{fold + 1}"
    if not place.exists():
        save_bundle(place, *train_bundle(recipe, [c for c in folds if folds[c] != fold]))
    return load_bundle(place)


def interleaved(clips: Sequence[Clip]) -> list[Clip]:
    """Shuffled, with the falls spread evenly: the detector takes two in a row for one."""
    rng, places = np.random.default_rng(0), {}
    for is_fall in (True, False):
        members = [clip for clip in clips if (clip.spans[0].label == FALL) == is_fall]
        places |= zip(members, rng.permutation(len(members)) / len(members), strict=True)
    return sorted(clips, key=places.get)


def spliced(clips: Sequence[Clip]) -> Iterator[Block]:
    """One block a clip: at its own level, then a pause, all over a faint room tone."""
    tone, position = TONE_LEVEL * room_tone(np.random.default_rng(0), 60 * SAMPLE_RATE), 0
    for clip in clips:
        heard = sounds.hear(clip.path)
        samples = heard.samples.astype(np.float32) * np.float32(heard.gain)
        for edge in (samples[:FADE_SAMPLES], samples[::-1][:FADE_SAMPLES]):
            edge *= np.linspace(0, 1, len(edge))
        samples = np.pad(samples, (0, round(PAUSE_SECONDS * SAMPLE_RATE)))
        samples += tone.take(range(position, position + len(samples)), mode="wrap")
        yield Block(position / SAMPLE_RATE, samples)
        position += len(samples)


def measure(bundle: Bundle, clips: list[Clip], labelling: sounds.Labelling) -> Counter:
    recordings = sounds.read_recordings(clips, labelling)
    clips = interleaved(list(recordings))
    starts = np.cumsum([0, *(recordings[clip].seconds + PAUSE_SECONDS for clip in clips)]).tolist()
    events = list(detect_events(bundle, spliced(clips), ["sound"]))
    impacts = {
        Span(start, start + recordings[clip].seconds, FALL): start + recordings[clip].marks[0].start
        for start, clip in zip(starts, clips, strict=False)
        if clip.spans[0].label == FALL
    }
    falls = count_falls(list(impacts), events)
    counts: Counter = Counter(falls=len(impacts), found=len(falls.found))
    counts["delay"] = sum(event.emitted - impacts[span] for span, event in falls.found)

    def clip_at(time: float) -> Clip:
        return clips[min(bisect.bisect(starts, time), len(clips)) - 1]

    for clip in clips:
        counts["hours", set_of(clip)] += recordings[clip].seconds / 3600
        counts["clips", bundle_class(clip, labelling)] += 1
    for event in falls.false:
        clip = clip_at((event.start + event.end) / 2)
        counts["false", set_of(clip)] += 1
        print(f"  false fall, score {event.score:.2f}: {clip.spans[0].label} {clip.path.name}")
    for label, clip in {(e.label, clip_at((e.start + e.end) / 2)) for e in events}:
        counts["emitted", label] += 1
        counts["right", label] += bundle_class(clip, labelling) == label.removeprefix("possible_")
    return counts


def bundle_class(clip: Clip, labelling: sounds.Labelling) -> str:
    return labelling.class_of(clip.spans[0].label)


def summary(counts: Counter) -> str:
    false, hours = (counts[key, "household"] + counts[key, "esc50"] for key in ("false", "hours"))
    return (
        f"{counts['found']} of {counts['falls']} falls ({counts['found'] / counts['falls']:.1%}),"
        f" {counts['delay'] / max(counts['found'], 1):.2f} s after the impact began;"
        f" {false} false in {hours:.2f} h of household and indoor esc50 ({false / hours:.2f}/h),"
        f" {counts['false', 'fall-sounds']} in fall-sounds,"
        f" {counts['false', 'office-events']} in office-events"
    )


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--recipe", "name", default="home-hearing")
@click.option("--fold", "chosen", type=click.IntRange(1, FOLDS), multiple=True)
def main(folder: Path, name: str, chosen: tuple[int, ...]) -> None:
    recipe, folds, total = load_recipe(name), folds_of(SOUND_SETS), Counter()
    for fold in [number - 1 for number in chosen] or range(FOLDS):
        left_out = [
            clip
            for clip in folds
            if folds[clip] == fold and (set_of(clip) != "esc50" or clip.spans[0].label in INDOOR)
        ]
        counts = measure(fold_bundle(folder, recipe, fold, folds), left_out, recipe.hearing.labels)
        print(f"fold {fold + 1}: {summary(counts)}", flush=True)
        total.update(counts)
    print(f"all: {summary(total)}")
    for label in [POSSIBLE_FALL, *(set(recipe.hearing.labels.classes) - {FALL})]:
        right, emitted, clips = (total[key, label] for key in ("right", "emitted", "clips"))
        print(f"{label}: emitted in {emitted} clips, rightly in {right}; {clips} are so labelled")


if __name__ == "__main__":
    main()
