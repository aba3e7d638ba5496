"""Labelled clips as sound and video rows, through the board's front ends."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from pathlib import Path

import numpy as np

import fallwatch.capture
import fallwatch.detect.clock
import fallwatch.features
from fallwatch.capture.files import read_media
from fallwatch.detect.clock import Tick, ticks_of
from fallwatch.detect.events import Condition
from fallwatch.features.picture_health import PictureHealth
from fallwatch.features.sound_health import SoundHealth
from fallwatch.features.two_streams import FEATURE_LAG_SECONDS, Stream, StreamSettings
from fallwatch.models.kernels import Rows
from fallwatch.models.reduction import Reduction
from fallwatch.senses import Sense
from fallwatch_export.corpus import acoustics, spoilt_sound
from fallwatch_export.corpus.cache import cached
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.train.hmm import Recording


@dataclass(frozen=True)
class Take:
    """A clip's rows for each sense, as many of each. A missing row is NaN."""

    clip: Clip
    rows_per_second: int
    streams: dict[str, Rows]

    def has(self, sense: str) -> bool:
        return not np.isnan(self.streams[sense][:, 0]).all()

    def reduced(self, reductions: Mapping[Sense, Reduction]) -> "Take":
        return replace(
            self, streams={s: each.of(self.streams[s]) for s, each in reductions.items()}
        )

    def recording(self) -> Recording:
        """A label without times names no segment, so such a clip is all background."""
        segments = [
            (self._row_at(span.start), self._row_at(span.end), span.label)
            for span in self.clip.spans
            if span.start is not None and span.end is not None
        ]
        return Recording(self.streams, segments)

    def steady_runs(self, senses: list[str], longest: int) -> Iterator[tuple[dict[str, Rows], int]]:
        """Runs of up to `longest` rows in which none of `senses` comes or goes, with lengths."""
        present = np.array([~np.isnan(self.streams[sense][:, 0]) for sense in senses])
        changes = np.flatnonzero(np.diff(present).any(0)) + 1
        cuts = sorted({*changes.tolist(), *range(0, present.shape[1], longest), present.shape[1]})
        for start, end in pairwise(cuts):
            working = compress(senses, present[:, start])
            yield {sense: self.streams[sense][start:end] for sense in working}, end - start

    def _row_at(self, seconds: float) -> int:
        return round((seconds + FEATURE_LAG_SECONDS) * self.rows_per_second)


def take_of(
    clip: Clip,
    senses: Iterable[Sense],
    settings: StreamSettings,
    snr_db: float | None,
    room: int = 0,
) -> Take:
    """A `room` above 0 is a simulated one, in which the clip is heard instead of its own."""
    changes = {"sound": (snr_db, room), "video": (None, 0)}
    streams = {sense: _rows(clip.path, sense, settings, *changes[sense]) for sense in senses}
    length = max(map(len, streams.values()))
    padded: dict[str, Rows] = {
        sense: np.pad(rows, ((0, length - len(rows)), (0, 0)), constant_values=np.nan)
        for sense, rows in streams.items()
    }
    return Take(clip, settings.rows_per_second, padded)


@cached(fallwatch.capture, fallwatch.detect.clock, fallwatch.features, acoustics, spoilt_sound)
def _rows(
    path: Path, sense: Sense, settings: StreamSettings, snr_db: float | None, room: int
) -> Rows:
    stream, hearing, seeing = Stream(sense, settings), SoundHealth(), PictureHealth()
    nothing = Tick(0, None, None)
    blocks = []
    for tick in ticks_of(spoilt_sound.spoilt(read_media(path, (sense,)), path, snr_db, room)):
        health = hearing.judge(tick.samples) if sense == "sound" else seeing.judge(tick.picture)
        blocks.append(stream.push(tick if health is Condition.OK else nothing))
    blocks += [stream.push(nothing) for _ in range(settings.ahead_ticks)]
    missing = np.full((settings.rows_per_tick, stream.width), np.nan, np.float32)
    filled = [missing if rows is None else rows for rows in blocks[settings.ahead_ticks :]]
    return np.concatenate([missing[:0], *filled])
