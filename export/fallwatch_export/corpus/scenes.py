"""Mixes isolated sounds into long recordings, over a background, in simulated rooms."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np
import soxr
from msgspec import Meta
from msgspec.structs import force_setattr

from fallwatch.capture.signals import SAMPLE_RATE, Samples
from fallwatch.detect.events import BACKGROUND, FALL
from fallwatch_export.corpus import acoustics
from fallwatch_export.corpus.sounds import Mark, Recording
from fallwatch_export.corpus.spreadsheet import normal_name

Share = Annotated[float, Meta(ge=0, le=1)]
Decibels = Annotated[float, Meta(ge=-100, le=100)]
Pause = Annotated[float, Meta(ge=0, le=600)]
Speed = Annotated[float, Meta(ge=0.25, le=4)]
TONES = 24
CONTEXT_SECONDS = 1.0
LONGEST_SECONDS = 4.0
FAINT_DB = (-8.0, 10.0)


class SceneRecipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Pairs are ranges to draw from. `beds` and `weights` use the label files' words."""

    hours: Annotated[float, Meta(gt=0, le=1000)] = 1.0
    seconds: Annotated[int, Meta(ge=5, le=3600)] = 15
    pause_seconds: tuple[Pause, Pause] = (0.5, 3.0)
    snr_db: tuple[Decibels, Decibels] = (0.0, 30.0)  # an event over the bed and tone together
    faint_share: Share = 0.0  # of sounds other than falls: barely audible, and so not labelled
    beds: tuple[str, ...] = ()  # sounds that go on behind the events
    bed_share: Share = 0.5
    bed_db: tuple[Decibels, Decibels] = (0.0, 20.0)  # over the room tone
    weights: dict[str, Annotated[float, Meta(ge=0)]] = {}  # how often each is drawn; else 1
    speed: tuple[Speed, Speed] = (1.0, 1.0)
    room_share: Share = 0.0
    colour_db: Annotated[float, Meta(ge=0, le=20)] = 0.0
    fault_share: Share = 0.0

    def __post_init__(self) -> None:
        force_setattr(self, "beds", tuple(map(normal_name, self.beds)))
        force_setattr(self, "weights", {normal_name(k): v for k, v in self.weights.items()})


@dataclass(frozen=True, eq=False)
class Scene(Recording):
    """`placed` gives the start and end of each take in it."""

    placed: tuple[tuple[float, float, Recording], ...] = ()


def takes_of(recordings: Sequence[Recording]) -> list[Recording]:
    """An untimed clip is one take. A timed one gives a take of each event and of each pause."""
    takes = []
    for recording in recordings:
        if recording.kind:
            takes.append(recording)
            continue
        reached = 0.0
        for start, end, label in sorted(recording.marks):
            takes.append(recording.cut(start - CONTEXT_SECONDS, end + CONTEXT_SECONDS, label))
            takes += _pause(recording, reached, start)
            reached = max(reached, end)
        takes += _pause(recording, reached, recording.seconds)
    return takes


def _pause(recording: Recording, start: float, end: float) -> list[Recording]:
    if end - start < 2 * CONTEXT_SECONDS:
        return []
    pause = recording.cut(start + CONTEXT_SECONDS / 2, end - CONTEXT_SECONDS / 2, BACKGROUND)
    return [pause]


def mix_scenes(
    takes: Sequence[Recording],
    recipe: SceneRecipe,
    seed: int | Sequence[int],
    emphasis: Mapping[Recording, float] | None = None,
) -> Iterator[Scene]:
    """`emphasis` multiplies a take's chance of being drawn."""
    rng = np.random.default_rng(seed)
    length = recipe.seconds * SAMPLE_RATE
    count = max(round(recipe.hours * 3600 / recipe.seconds), 1)
    tones = [acoustics.room_tone(rng, length) for _ in range(min(count, TONES))]
    chances = [recipe.weights.get(take.kind, 1) * (emphasis or {}).get(take, 1) for take in takes]
    events = _drawn(rng, takes, chances)
    bed_takes = [take for take in takes if take.kind in recipe.beds]
    counts = Counter(take.kind for take in bed_takes)
    beds = _drawn(rng, bed_takes, [counts[take.kind] ** -0.5 for take in bed_takes])
    for _ in range(count):
        sound = np.roll(tones[rng.integers(len(tones))], rng.integers(length))
        marks: list[Mark] = []
        if bed_takes and rng.random() < recipe.bed_share:
            power = _power(rng, recipe.bed_db)
            _lay(sound, marks, beds, rng, SceneRecipe(pause_seconds=(0, 0), snr_db=(0, 0)), power)
        placed = _lay(sound, marks, events, rng, recipe, float(sound.var()), LONGEST_SECONDS)
        sound = _recorded(rng, sound, recipe)
        if rng.random() < recipe.fault_share:
            _drop_out(rng, sound, marks)
        yield Scene(sound, tuple(marks), placed=placed)


def _drawn(
    rng: np.random.Generator, takes: Sequence[Recording], chances: Sequence[float]
) -> Iterator[Recording]:
    shares = np.divide(chances, sum(chances)) if any(chances) else None
    while True:
        yield from (takes[index] for index in rng.choice(len(takes), 1000, p=shares))


def _lay(
    sound: Samples,
    marks: list[Mark],
    takes: Iterator[Recording],
    rng: np.random.Generator,
    recipe: SceneRecipe,
    under: float,
    longest: float | None = None,
) -> tuple[tuple[float, float, Recording], ...]:
    """Adds takes end to end, each `snr_db` over the power `under`; cut to `longest` if given."""
    placed: list[tuple[float, float, Recording]] = []
    seconds = len(sound) / SAMPLE_RATE
    start = float(rng.choice([0, rng.uniform(0, max(recipe.pause_seconds))]))
    while start < seconds:
        take = next(takes)
        piece = _piece(rng, take, longest or seconds, _within(rng, recipe.speed))
        if longest and placed and start + piece.seconds > seconds:
            break
        faint = rng.random() < recipe.faint_share and all(m.label != FALL for m in piece.marks)
        gain = (
            under * _power(rng, FAINT_DB if faint else recipe.snr_db) / _marked_power(piece)
        ) ** 0.5
        piece = piece.cut(0, seconds - start, piece.kind)
        first = round(start * SAMPLE_RATE)
        stretch = sound[first : first + len(piece.samples)]
        stretch += gain * piece.samples[: len(stretch)]
        marks += [
            Mark(mark.start + start, mark.end + start, mark.label)
            for mark in piece.marks
            if mark.label != BACKGROUND and not faint
        ]
        placed.append((start, start + piece.seconds, take))
        start += piece.seconds + _within(rng, recipe.pause_seconds) + 0.01
    return tuple(placed)


def _piece(rng: np.random.Generator, take: Recording, longest: float, speed: float) -> Recording:
    """Part of a take that holds one of its marks, with lead and tail of any length, faded."""
    whole = Mark(0, take.seconds, BACKGROUND)
    start, end, _ = take.marks[rng.integers(len(take.marks))] if take.marks else whole
    start += rng.uniform(0, max(end - start - longest, 0))
    end = min(end, start + longest)
    lead, tail = rng.uniform(0.02, CONTEXT_SECONDS), rng.uniform(0.3, CONTEXT_SECONDS)
    lead, tail = min(lead, start), min(tail, take.seconds - end)
    piece = take.cut(start - lead, end + tail, take.kind)
    samples = piece.samples.astype(np.float32)
    if speed != 1:
        samples = soxr.resample(samples, speed * SAMPLE_RATE, SAMPLE_RATE, "QQ")
    # Fades of any length, so that the source's own background has no telltale edge.
    for edge, room in ((samples, lead), (samples[::-1], max(tail, 0.02))):
        fade = min(round(room * rng.uniform(0.1, 1) * SAMPLE_RATE / speed), len(samples))
        edge[:fade] *= np.arange(fade, dtype=np.float32) / max(fade, 1)
    marks = (Mark(mark.start / speed, mark.end / speed, mark.label) for mark in piece.marks)
    return Recording(samples, tuple(marks), take.kind)


def _marked_power(piece: Recording) -> float:
    parts = [piece.cut(start, end, "").samples for start, end, _ in piece.marks] or [piece.samples]
    return sum(float(part @ part) for part in parts) / max(sum(map(len, parts)), 1) + 1e-9


def _within(rng: np.random.Generator, bounds: tuple[float, float]) -> float:
    return rng.uniform(min(bounds), max(bounds))


def _power(rng: np.random.Generator, decibels: tuple[float, float]) -> float:
    return 10 ** (_within(rng, decibels) / 10)


def _recorded(rng: np.random.Generator, sound: Samples, recipe: SceneRecipe) -> Samples:
    response: np.ndarray | None
    response = acoustics.room_response(rng) if rng.random() < recipe.room_share else None
    if recipe.colour_db:
        microphone = acoustics.microphone_response(rng, recipe.colour_db)
        response = microphone if response is None else acoustics.in_series(response, microphone)
    if response is not None:
        sound = acoustics.in_series(sound, response)
    if rng.random() < recipe.fault_share:
        sound = acoustics.with_a_fault(rng, sound)
    return sound * np.float32(10 ** rng.uniform(-1.5, -0.1) / max(np.abs(sound).max(), 1e-9))


def _drop_out(rng: np.random.Generator, sound: Samples, marks: list[Mark]) -> None:
    """Loses a stretch, so that neither the loss nor the return is taken for a thud."""
    start = rng.uniform(-2, len(sound) / SAMPLE_RATE)
    start, end = max(start, 0), max(start + rng.uniform(0.1, 4), 0.05)
    if not any(mark.label == FALL and mark.start < end and start < mark.end for mark in marks):
        sound[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)] = 0
        marks.append(Mark(start, end, BACKGROUND))
