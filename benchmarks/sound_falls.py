"""Falls by sound alone: `home-hearing` on continuous streams of the clips that each fold left out.

Trains a bundle for each fold under FOLDER, unless it is already there.
"""

import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np

from fallwatch.capture.files import read_media
from fallwatch.capture.signals import SAMPLE_RATE, Block
from fallwatch.detect.detector import detect_events
from fallwatch.detect.events import FALL, Event
from fallwatch.models.bundle import Bundle, load_bundle, save_bundle
from fallwatch_export.corpus import sounds
from fallwatch_export.corpus.acoustics import room_tone
from fallwatch_export.corpus.labels import Clip, Span
from fallwatch_export.evaluate.intervals import rate_interval, share_interval
from fallwatch_export.evaluate.metrics import count_falls
from fallwatch_export.recipes.recipe import Recipe, load_recipe
from fallwatch_export.train.bundle import train_bundle
from le2i import le2i_with_sound
from sound_data import FOLDS, SOUND_SETS, THRESHOLDS, at_threshold, folds_of, set_of

# ESC-50's human and domestic classes, and those of the rest that may be heard inside a home.
INDOOR = """breathing brushing_teeth can_opening cat clapping clock_alarm clock_tick coughing
crackling_fire crying_baby dog door_wood_creaks door_wood_knock drinking_sipping footsteps
glass_breaking keyboard_typing laughing mouse_click pouring_water sneezing snoring toilet_flush
vacuum_cleaner washing_machine water_drops""".split()  # noqa: SIM905
TONE_LEVEL = 3e-4
PAUSE_SECONDS = 0.5
FADE_SAMPLES = 160
LE2I_SUMMARY = (
    "  Le2i: {found} of {falls} falls ({told} with possible_fall);"
    " {flagged} of {daily} daily clips flagged"
)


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
    impacts = [
        Span(start + mark.start, start + mark.end, FALL)
        for start, clip in zip(starts, clips, strict=False)
        for mark in recordings[clip].marks
        if mark.label == FALL
    ]

    def clip_of(event: Event) -> Clip:
        return clips[min(bisect.bisect(starts, (event.start + event.end) / 2), len(clips)) - 1]

    counts: Counter = Counter(falls=len(impacts))
    for threshold in (None, *THRESHOLDS):
        falls = count_falls(impacts, at_threshold(events, threshold))
        counts["found", threshold] = len(falls.found)
        counts.update(("false", threshold, set_of(clip_of(event))) for event in falls.false)
    falls = count_falls(impacts, events)
    counts["delay"] = sum(event.emitted - span.start for span, event in falls.found)
    for event in falls.false:
        clip = clip_of(event)
        print(f"  false fall, score {event.score:.2f}: {clip.spans[0].label} {clip.path.name}")
    for clip in clips:
        counts["hours", set_of(clip)] += recordings[clip].seconds / 3600
        counts["clips", labelling.class_of(clip.spans[0].label)] += 1
    for label, clip in {(event.label, clip_of(event)) for event in events}:
        counts["emitted", label] += 1
        counts["right", label] += labelling.class_of(clip.spans[0].label) == label
    return counts


def measure_le2i(bundle: Bundle) -> Counter:
    """No bundle has heard these rooms."""
    counts: Counter = Counter()
    for clip in le2i_with_sound():
        events = list(detect_events(bundle, read_media(clip.path, ["sound"])))
        falls = count_falls(clip.spans, events)
        if falls.found or falls.missed:
            told = count_falls(clip.spans, at_threshold(events, 0))
            counts.update(falls=1, found=len(falls.found), told=len(told.found))
        else:
            counts.update(daily=1, flagged=bool(falls.false))
    return counts


def summary(counts: Counter, threshold: float | None = None) -> str:
    found, sets = counts["found", threshold], ("household", "esc50")
    false = sum(counts["false", threshold, name] for name in sets)
    hours = sum(counts["hours", name] for name in sets)
    shares, rates = share_interval(found, counts["falls"]), rate_interval(false, hours)
    return (
        f"{found} of {counts['falls']} falls, {found / counts['falls']:.1%}"
        f" ({shares[0]:.1%} to {shares[1]:.1%}); {false} false in {hours:.2f} h of household and"
        f" indoor esc50, {false / hours:.2f}/h ({rates[0]:.1f} to {rates[1]:.1f});"
        f" {counts['false', threshold, 'fall-sounds']} in fall-sounds,"
        f" {counts['false', threshold, 'office-events']} in office-events"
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
        bundle = fold_bundle(folder, recipe, fold, folds)
        counts = measure(bundle, left_out, recipe.hearing.labels)
        print(f"fold {fold + 1}: {summary(counts)}")
        print(LE2I_SUMMARY.format_map(measure_le2i(bundle)), flush=True)
        total.update(counts)
    print(f"all: {summary(total)}")
    print(f"told {total['delay'] / total['found', None]:.2f} s after the impact began, on average")
    for threshold in THRESHOLDS:
        print(f"at {threshold}: {summary(total, threshold)}")
    for label in sorted(set(recipe.hearing.labels.classes) - {FALL}):
        right, emitted, clips = (total[key, label] for key in ("right", "emitted", "clips"))
        print(f"{label}: found in {right} of {clips} clips, and wrongly in {emitted - right}")


if __name__ == "__main__":
    main()
