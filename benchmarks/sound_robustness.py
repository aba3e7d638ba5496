"""What a change of microphone, and int8, do to the bundles that sound_falls.py left in FOLDER."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
import soundfile
import soxr
from msgspec.structs import replace

from fallwatch.capture.files import read_media
from fallwatch.capture.signals import SAMPLE_RATE
from fallwatch.detect.detector import detect_events
from fallwatch.detect.events import FALL, GLASS, SCREAM, Event
from fallwatch.models.bundle import Bundle
from fallwatch_export.corpus import sounds
from fallwatch_export.corpus.scenes import mix_scenes
from fallwatch_export.recipes.recipe import load_recipe
from sound_data import SOUND_SETS, aed_acc, fold_bundles, folds_of, in_int8, tallies

CLIPS_A_FOLD = 100
SAME_SECONDS = 0.5


def variants(samples: np.ndarray) -> Iterator[tuple[str, np.ndarray, int]]:
    """Each is saved with 16 bits, so the quiet one has only 11 left."""
    yield "44.1 kHz", soxr.resample(samples, SAMPLE_RATE, 44_100), 44_100
    yield "48 kHz", soxr.resample(samples, SAMPLE_RATE, 48_000), 48_000
    yield "dead channel", np.stack([np.zeros_like(samples), samples], axis=1), SAMPLE_RATE
    yield "DC offset", samples + 0.2, SAMPLE_RATE
    yield "30 dB less", samples * 10 ** (-30 / 20), SAMPLE_RATE


def events_of(bundle: Bundle, samples: np.ndarray, rate: int) -> list[Event]:
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        soundfile.write(file.name, samples, rate, "PCM_16")
        return list(detect_events(bundle, read_media(Path(file.name), ["sound"])))


def same(first: Sequence[Event], second: Sequence[Event], labels: Sequence[str]) -> bool:
    ours, theirs = (
        sorted((event.label, event.start) for event in events if event.label in labels)
        for events in (first, second)
    )
    return len(ours) == len(theirs) and all(
        one[0] == other[0] and abs(one[1] - other[1]) <= SAME_SECONDS
        for one, other in zip(ours, theirs, strict=True)
    )


@click.group(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.pass_context
def main(context: click.Context, folder: Path) -> None:
    context.obj = folder


@main.command()
@click.pass_obj
def microphones(folder: Path) -> None:
    """The share of left-out clips whose events do not change."""
    folds, agreed = folds_of(SOUND_SETS), defaultdict(Counter)
    for fold, bundle in fold_bundles(folder).items():
        clips = [clip for clip in folds if folds[clip] == fold]
        for index in np.random.default_rng(0).permutation(len(clips))[:CLIPS_A_FOLD]:
            heard = sounds.hear(clips[index].path)
            samples = heard.samples.astype(np.float32) * min(heard.gain, 0.75)
            plain = events_of(bundle, samples, SAMPLE_RATE)
            for name, *variant in variants(samples):
                events = events_of(bundle, *variant)
                agreed[name]["clips"] += 1
                agreed[name]["all"] += same(plain, events, bundle.manifest.labels)
                agreed[name]["grave"] += same(plain, events, (FALL, SCREAM, GLASS))
    for name, counts in agreed.items():
        every, grave = (counts[key] / counts["clips"] for key in ("all", "grave"))
        print(f"{name:13} of {counts['clips']}: all {every:.1%}; fall, scream, glass {grave:.1%}")


@main.command()
@click.pass_obj
def int8(folder: Path) -> None:
    """AED-ACC on scenes of left-out sound, with the net in each format."""
    recipe, folds = load_recipe("home-hearing").hearing, folds_of(SOUND_SETS)
    recordings, counts = sounds.read_recordings(list(folds), recipe.labels), defaultdict(list)
    for fold, bundle in fold_bundles(folder).items():
        spec = bundle.manifest.hearing
        files = {
            path.name.removeprefix("hearing.").removesuffix(".npy"): (
                np.load(path) if path.suffix == ".npy" else path.read_bytes()
            )
            for path in folder.glob(f"fold{fold + 1}/hearing.*")
        }
        kept = [each for clip, each in recordings.items() if folds[clip] != fold]
        left_out = [each for clip, each in recordings.items() if folds[clip] == fold]
        ranging = list(mix_scenes(kept, replace(recipe.scenes, hours=0.07), 0))
        scenes = list(mix_scenes(left_out, replace(recipe.scenes, hours=0.4, seconds=60), 1))
        for form, *model in [("onnx", spec, files), *in_int8(spec, files, ranging)]:
            scored = tallies(*model, scenes)
            counts[form] += [scored[label] for label in recipe.labels.classes]
    for form, each in counts.items():
        print(f"{form:12} AED-ACC {aed_acc(each):.1f}")


if __name__ == "__main__":
    main()
